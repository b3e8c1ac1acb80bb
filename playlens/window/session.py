"""The loop of the live window, and what its keys do."""

import logging
from collections.abc import Sequence, Set
from pathlib import Path

from playlens.episodes.assists import SWITCHES, format_assist, parse_assist, part_needed
from playlens.episodes.clock import LIVE, PAUSED
from playlens.episodes.episode import Episode
from playlens.episodes.lineup import full_help
from playlens.episodes.metronome import Metronome
from playlens.episodes.seeds import MAX_SEED
from playlens.errors import PlaylensError
from playlens.games.contract import frame_rate
from playlens.replays.recording import Recording
from playlens.views.narrators import switchable
from playlens.views.view import view_of
from playlens.window.advice import Adviser
from playlens.window.display import Display
from playlens.window.frame import Frame
from playlens.window.keyboard import action_held, bindings
from playlens.window.race import Race, Seat

SWITCH_KEYS = {str(number): switch for number, switch in enumerate(SWITCHES, 1)}
KEYS = {
    "A": "code-assist off or on",
    "1 2 3": "switch hints, rules, outcomes",
    "4 5 6": "switch filter, shield, autopilot",
    "7": "switch forecast",
    "V": "the next view: prose, json, reworded",
    "C": "switch the clock: live or paused",
    "L": "choose the lane that those keys act on",
    "P": "pause",
    ".": "step one decision",
    "R": "restart",
    "N": "next seed",
}
# When the machine falls behind, pictures are dropped rather than game time, but not all of them.
MOST_FRAMES_UNDRAWN = 5
IDLE_PERIOD_S = 1 / 30
MESSAGE_TICKS = 150

log = logging.getLogger("playlens")


class Session:
    def __init__(self, display: Display, seats: Sequence[Seat], seeds: Sequence[int], folder: Path) -> None:
        self._display, self._seats, self._seeds, self._folder = display, seats, list(seeds), folder
        self._game = seats[0].games.first(1)[0]
        self._held: Set[str] = set()
        self._message, self._message_ticks = "", 0
        self._stepping_past: int | None = None
        self.paused = False
        self.recordings: list[Recording] = []
        own_keys = {"+".join(keys): action for action, keys in bindings(self._game).items()}
        self.frame = Frame(KEYS | own_keys if any(seat.agent is None for seat in seats) else KEYS)
        self.frame.speed = seats[0].setup.speed
        self._adviser = Adviser()
        self.race = self._start(self._seeds.pop(0))

    def run(self) -> None:
        metronome, undrawn = Metronome(), 0
        try:
            while not self._display.closed:
                period_s = 1 / (frame_rate(self._game) * self.frame.speed)
                moving = self.tick(period_s)
                undrawn += 1
                if not moving or metronome.late_s() < period_s or undrawn > MOST_FRAMES_UNDRAWN * self.frame.speed:
                    self.draw()
                    undrawn = 0
                metronome.wait(period_s if moving else min(period_s, IDLE_PERIOD_S))
        except PlaylensError:
            # The signal that closes the window may have ended a Doom engine first, in the middle of this frame.
            if not self._display.closed:
                raise
        finally:
            self.race.close()

    def tick(self, patience_s: float) -> bool:
        """Take the keys, and move on one frame if the game may. Returns whether it moved."""
        events = self._display.poll()
        self._held = events.held
        for key in events.pressed:
            self._handle(key)
        race = self.race
        if self._stepping_past is not None and race.decisions(self._watched()) > self._stepping_past:
            self._stepping_past = None
        if race.over or (self.paused and self._stepping_past is None) or not race.prepare(patience_s):
            return False
        race.step()
        # Asking now, not at the next tick, gives the agent the time that drawing and waiting take.
        race.prepare(patience_s / 2)
        return True

    def draw(self) -> None:
        race = self.race
        self.frame.draw(self._display.size, race.casts, race.moments(), f"seed {race.seed}")
        self._message_ticks -= 1
        slow = next(filter(None, map(self._adviser.advice, race.lanes)), None)
        if slow:
            log.warning(slow, extra={"once": slow.partition(" ")[0]})
            slow = slow.replace("even the", "Even the") + "  The - key slows the game."
        usual = "R plays this seed again, N the next." if race.over else "A switches code-assist."
        message = self._message if self._message_ticks > 0 else slow or usual
        state = "finished" if race.over else "paused" if self.paused else "playing"
        self._display.show(self.frame.finish(state, message, alarming=message == slow))

    def _handle(self, key: str) -> None:
        self.frame.handle(key, len(self._seats))
        for lane in self.race.lanes:
            lane.episode.speed = float(self.frame.speed)
        if key == "a":
            self._toggle(None)
        elif key in SWITCH_KEYS:
            self._toggle(SWITCH_KEYS[key])
        elif key == "v":
            self._next_view()
        elif key == "c":
            for episode in self._targets():
                episode.clock = PAUSED if episode.clock == LIVE else LIVE
                self._say(f"The clock is {episode.clock} from the next request.")
        elif key == "p":
            self.paused, self._stepping_past = not self.paused, None
        elif key == ".":
            self.paused, self._stepping_past = True, self.race.decisions(self._watched())
        elif key in ("r", "n"):
            seed = self.race.seed
            if key == "n":
                seed = self._seeds.pop(0) if self._seeds else (seed + 1) % (MAX_SEED + 1)
            for seat, lane in zip(self._seats, self.race.lanes, strict=True):
                seat.setup = lane.episode.as_setup()
            self.race.close()
            self.race, self._stepping_past = self._start(seed), None

    def _toggle(self, switch: str | None) -> None:
        """One switch or, with None, everything off or the usual help on."""
        on = full_help(self._game)
        if not (self._game.offers(part_needed(switch)) if switch else on):
            self._say(f"This game has no {part_needed(switch) if switch else 'hints or outcomes'}.")
            return
        for episode in self._targets():
            wanted = set(episode.assist) ^ {switch} if switch else "off" if episode.assist else str(on)
            episode.assist = parse_assist(wanted)
        self._say("Assist from the next request: " + ", ".join(format_assist(e.assist) for e in self._targets()) + ".")

    def _next_view(self) -> None:
        episodes = [lane.episode for lane in self.race.lanes if lane.agent and lane.episode in self._targets()]
        for episode in episodes:
            views = [str(view) for view in switchable(view_of(episode.setup.view).public, self._game)]
            episode.view = views[(views.index(episode.view) + 1) % len(views)]
        self._say("View from the next request: " + (", ".join(episode.view for episode in episodes) or "none") + ".")

    def _targets(self) -> list[Episode]:
        """The chosen lane, or else every agent's. A person is helped only on request."""
        lanes = self.race.lanes
        chosen = (
            [lane for lane in lanes if lane.agent] or lanes if self.frame.lane is None else [lanes[self.frame.lane]]
        )
        return [lane.episode for lane in chosen]

    def _watched(self) -> int:
        episodes = [lane.episode for lane in self.race.lanes]
        return episodes.index(next((e for e in [*self._targets(), *episodes] if not e.end), episodes[0]))

    def _say(self, message: str) -> None:
        self._message, self._message_ticks = message, MESSAGE_TICKS

    def _start(self, seed: int) -> Race:
        return Race(self._seats, seed, self._folder, lambda: action_held(self._game, self._held), self._saved)

    def _saved(self, seat: Seat, recording: Recording) -> None:
        seat.recordings.append(recording)
        self.recordings.append(recording)
        log.info(f"Saved {recording.path}")
