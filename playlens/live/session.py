"""Live play with no screen: what a person can do to a race, and what there is to show of it."""

import logging
from collections.abc import Sequence, Set
from concurrent.futures import Future
from functools import partial
from pathlib import Path
from typing import Literal, NamedTuple

from playlens.episodes.assists import ASSISTS, format_assist, parse_assist
from playlens.episodes.clock import LIVE, PAUSED, delay_s
from playlens.episodes.episode import Episode
from playlens.episodes.lane import Lane
from playlens.episodes.lineup import full_help
from playlens.episodes.playable import acts_on_old_scenes, beyond_anyone, longest_latency_s
from playlens.episodes.seeds import MAX_SEED
from playlens.games.contract import frame_rate
from playlens.live.background import in_background
from playlens.live.race import Race, Seat
from playlens.replays.playback import Moment, PanelInfo
from playlens.replays.recording import Recording
from playlens.views.describers import switchable
from playlens.views.view import view_of

# An agent is not called slow on fewer answers than this.
LEAST_ANSWERS = 3

log = logging.getLogger("playlens")


class Snapshot(NamedTuple):
    """All that a front end draws."""

    state: Literal["playing", "paused", "finished"]
    seed: int
    infos: Sequence[PanelInfo]
    moments: Sequence[Moment]
    #: What to do about an agent that is too slow, if one is.
    advice: str | None


class Session:
    """One race after another, each saved in `folder`. A method that switches something returns a line to show."""

    def __init__(self, seats: Sequence[Seat], seeds: Sequence[int], folder: Path) -> None:
        self.seats, self._seeds, self._folder = seats, list(seeds), folder
        self.game = seats[0].games.first(1)[0]
        self.speed: float = seats[0].setup.speed
        #: The lane that switches act on. None means every agent's.
        self.focus: int | None = None
        self.paused = False
        self.recordings: list[Recording] = []
        self._stepping_past: int | None = None
        self._longest_latency: Future[float] | None = None
        self.race = self._start(self._seeds.pop(0))

    @property
    def frame_s(self) -> float:
        """The real time that one frame takes."""
        return 1 / (frame_rate(self.game) * self.speed)

    def press(self, keys: Set[str], pressed: Sequence[str] = ()) -> None:
        """Say which keys a person holds now, and which have gone down since the last time."""
        self.race.press(keys, pressed)

    def toggle(self, name: str | None = None) -> str:
        """Switch one assist or, with None, everything off or the usual help on."""
        usual = full_help(self.game)
        if name and not self.game.offers(ASSISTS[name].needs):
            return f"This game has no {ASSISTS[name].needs}."
        if not (name or usual):
            return "This game has no hints or outcomes."
        for episode in self._targets():
            if name:
                episode.assist = parse_assist(set(episode.assist) ^ {name})
            else:
                episode.assist = () if episode.assist else parse_assist(str(usual))
        return f"Assist from the next request: {', '.join(format_assist(e.assist) for e in self._targets())}."

    def next_view(self) -> str:
        episodes = [lane.episode for lane in self.race.lanes if lane.agent and lane.episode in self._targets()]
        for episode in episodes:
            views = [str(view) for view in switchable(view_of(episode.setup.view).public, self.game)]
            episode.view = views[(views.index(episode.view) + 1) % len(views)]
        return f"View from the next request: {', '.join(episode.view for episode in episodes) or 'none'}."

    def switch_clock(self) -> str:
        for episode in self._targets():
            episode.clock = PAUSED if episode.clock == LIVE else LIVE
        return f"The clock is {episode.clock} from the next request."

    def set_speed(self, speed: float) -> None:
        self.speed = speed
        for lane in self.race.lanes:
            lane.episode.speed = float(speed)

    def toggle_pause(self) -> None:
        self.paused, self._stepping_past = not self.paused, None

    def step(self) -> None:
        """Play on until the next decision, and pause there."""
        self.paused, self._stepping_past = True, self.race.decisions(self._watched())

    def restart(self) -> None:
        self._play_anew(self.race.seed)

    def next_seed(self) -> None:
        self._play_anew(self._seeds.pop(0) if self._seeds else (self.race.seed + 1) % (MAX_SEED + 1))

    def tick(self, patience_s: float) -> bool:
        """Move on one frame if the game may, and return whether a frame's time should now pass."""
        race = self.race
        if self._stepping_past is not None and race.decisions(self._watched()) > self._stepping_past:
            self._stepping_past = None
        undecided = any(lane.episode.turn and lane.episode.clock != LIVE for lane in race.lanes)
        if race.over or (self.paused and self._stepping_past is None) or not race.prepare(patience_s):
            return False
        if undecided and self.game.turn_based and all(lane.agent for lane in race.lanes if not lane.episode.end):
            # A slow answer's probabilities get their time on the board before the move is made.
            return True
        race.step()
        # Asking now, not at the next tick, gives the agent the time that drawing and waiting take.
        race.prepare(patience_s / 2)
        return True

    def snapshot(self) -> Snapshot:
        race = self.race
        advice = next(filter(None, map(self._advice, race.lanes)), None)
        if advice:
            log.warning(advice, extra={"once": advice.partition(" ")[0]})
        if race.over:
            return Snapshot("finished", race.seed, race.infos, race.moments(), advice)
        return Snapshot("paused" if self.paused else "playing", race.seed, race.infos, race.moments(), advice)

    def close(self) -> None:
        """End the race, which saves its replays."""
        self.race.close()

    def _play_anew(self, seed: int) -> None:
        for seat, lane in zip(self.seats, self.race.lanes, strict=True):
            seat.setup = lane.episode.as_setup()
        self.race.close()
        self.race, self._stepping_past = self._start(seed), None

    def _targets(self) -> list[Episode]:
        """A person is helped only on request."""
        lanes = self.race.lanes
        if self.focus is not None:
            return [lanes[self.focus].episode]
        return [lane.episode for lane in [lane for lane in lanes if lane.agent] or lanes]

    def _watched(self) -> int:
        episodes = [lane.episode for lane in self.race.lanes]
        return episodes.index(next((e for e in [*self._targets(), *episodes] if not e.end), episodes[0]))

    def _start(self, seed: int) -> Race:
        return Race(self.seats, seed, self._folder, self._saved)

    def _saved(self, seat: Seat, recording: Recording) -> None:
        seat.recordings.append(recording)
        self.recordings.append(recording)
        log.info(f"Saved {recording.path}")

    def _advice(self, lane: Lane) -> str | None:
        episode, live = lane.episode, lane.episode.clock == LIVE
        if not lane.agent or (live and len(lane.latencies) < LEAST_ANSWERS):
            return None
        latency_s = (lane.latencies.median_s or 0) if live else delay_s(episode.clock)
        setup, fps = episode.as_setup(), frame_rate(episode.game)
        if latency_s * setup.speed * fps <= setup.every:
            return None
        # For a user's own game the limit has to be measured, which takes seconds.
        self._longest_latency = self._longest_latency or in_background(
            partial(longest_latency_s, setup.game, setup.every)
        )
        if not self._longest_latency.done():
            return None
        hopeless = None if self._longest_latency.exception() else beyond_anyone(setup, latency_s)
        return hopeless or (acts_on_old_scenes(lane.agent.info.name, setup, fps, latency_s) if live else None)
