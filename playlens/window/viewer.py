"""`watch`: step through replays."""

import logging
from collections.abc import Sequence
from contextlib import ExitStack, closing
from itertools import count
from pathlib import Path

import numpy as np

from playlens.drawing.caption import seed_note
from playlens.episodes.clock import FrameTimer
from playlens.errors import InputError
from playlens.files import StrPath, absolute, check_folder
from playlens.options import Several
from playlens.replays.death import Death, examine_death
from playlens.replays.games import Allowed
from playlens.replays.paths import PathsLike, find_replays
from playlens.replays.playback import VerifiedReplay
from playlens.replays.reader import read_replay
from playlens.video.clip import check_panel_count
from playlens.video.encoding import write_still
from playlens.window.controls import Controls
from playlens.window.display import Display, open_display
from playlens.window.seek_bar import SeekBar, seek_bar_height
from playlens.window.seeking import Seeker, seeker_for

KEYS = {
    "Space or P": "play or pause",
    "← →": "one decision back, or on",
    "Home, End": "the start, the end",
    "O": "the next override",
    "D": "just before the next death",
    "W": "the last chance before the next death",
    "L": "choose the lane that those keys follow",
    "S": "save a still",
    "Mouse": "drag on the timeline",
}
BEFORE_DEATH_S, LEAST_RATE = 0.5, 30

log = logging.getLogger("playlens")


def watch(
    replays: PathsLike, *, out: StrPath = ".", game: str | None = None, view: Several[str] = (), partial: bool = False
) -> None:
    """Show up to six replays in step, in a window, until it is closed. Stills are saved in `out`."""
    paths = find_replays(replays, partial)
    check_panel_count(len(paths))
    opened = [read_replay(path, partial) for path in paths]
    with ExitStack() as stack:
        verified_replays = [VerifiedReplay(stack, replay, Allowed(game, view)) for replay in opened]
        display = stack.enter_context(open_display("playlens: replay", instead="render"))
        seekers = [stack.enter_context(closing(seeker_for(verified))) for verified in verified_replays]
        Viewer(display, seekers, absolute(out)).run()


class Viewer:
    def __init__(self, display: Display, seekers: Sequence[Seeker], folder: Path) -> None:
        if len({seeker.info.fps for seeker in seekers}) > 1:
            raise InputError(
                "these replays run at different frame rates, so they cannot stay in step. Watch them apart."
            )
        self._display, self._seekers, self._folder = display, seekers, folder
        self._fps, self._last = seekers[0].info.fps, max(seeker.replay.frames for seeker in seekers)
        # A game of turns has few frames in a second, and the keys must not wait for those.
        self._rate = max(self._fps, LEAST_RATE)
        self.controls = Controls(KEYS, seek_bar_height(len(seekers)))
        self.position: float = 0
        self.playing = True
        self._seek_bar: SeekBar | None = None
        self._scrubbing = False
        self._message = ""
        self._deaths: dict[Seeker, Death] = {}

    def run(self) -> None:
        timer = FrameTimer()
        while not self._display.closed:
            self.tick()
            timer.wait(1 / self._rate)

    def tick(self) -> None:
        events = self._display.poll()
        for key in events.pressed:
            self._handle(key)
        if events.drag and self._seek_bar:
            box = self._seek_bar.box
            self._scrubbing = box.y <= events.drag[1] < box.bottom if events.clicked else self._scrubbing
            if self._scrubbing:
                self._go(self._seek_bar.frame_at(events.drag[0]))
        # Replays stay in step, so all of them wait for the slowest cache.
        ready = min((s.ready for s in self._seekers if s.ready < s.replay.frames), default=self._last)
        if self.playing and self.position < ready:
            self.position = min(self.position + self.controls.speed * self._fps / self._rate, ready)
        self.playing &= self.position < self._last
        self._draw(min(int(self.position), ready), ready)

    def _draw(self, shown: int, ready: int) -> None:
        seekers = self._seekers
        note = seed_note([seeker.info.header.seed for seeker in seekers])
        canvas = self.controls.draw(self._display.size, [s.info for s in seekers], [s.at(shown) for s in seekers], note)
        if self._seek_bar is None or self._seek_bar.box != self.controls.footer:
            self._seek_bar = SeekBar(self.controls.footer, seekers, self._last)
        self._seek_bar.draw(canvas, shown)
        preparing = f"Preparing frames: {ready / self._last:.0%}." if ready < self._last else ""
        message = f"Frame {shown:,} of {self._last:,}.  {preparing}  {self._message}"
        self._display.show(self.controls.finish("playing" if self.playing else "paused", message))

    def _handle(self, key: str) -> None:
        self.controls.handle(key, len(self._seekers))
        self._message = ""
        now = int(self.position)
        followed = self._seekers if self.controls.lane is None else [self._seekers[self.controls.lane]]
        decisions = [decision for seeker in followed for decision in seeker.decisions]
        if key in ("space", "p"):
            self.position = 0 if now >= self._last else self.position
            self.playing = not self.playing
        elif key == "right":
            self._go(min((d.acted for d in decisions if d.acted > now), default=self._last))
        elif key == "left":
            self._go(max((d.acted for d in decisions if d.acted < now), default=0))
        elif key in ("home", "end"):
            self._go(0 if key == "home" else self._last)
        elif key == "o":
            self._go_to_next([d.acted for d in decisions if d.overridden], "Code never overrode the agent.")
        elif key == "d":
            deaths = [s.replay.frames for s in followed if s.replay.result and s.replay.result.end == "died"]
            self._go_to_next([max(frame - round(BEFORE_DEATH_S * self._fps), 0) for frame in deaths], "Nobody died.")
        elif key == "w":
            self._go_to_last_chance(followed)
        elif key == "s":
            self._save_still()

    def _go(self, frame: int) -> None:
        self.position, self.playing = frame, False

    def _go_to_next(self, frames: list[int], otherwise: str) -> None:
        """Go to the first of `frames` after now, going round to the start."""
        if frames:
            self._go(min((frame for frame in frames if frame > self.position), default=min(frames)))
        else:
            self._message = otherwise

    def _go_to_last_chance(self, seekers: Sequence[Seeker]) -> None:
        for seeker in seekers:
            if seeker not in self._deaths and seeker.info.sound and seeker.verified.games.drawn().foresees_death:
                self._deaths[seeker] = examine_death(seeker.replay, seeker.verified.games.first(1)[0])
        deaths = (self._deaths[seeker] for seeker in seekers if seeker in self._deaths)
        chances = {death.acted: death for death in deaths if death.saving and death.acted is not None}
        self._go_to_next(list(chances), "No death here had a last chance that can be found.")
        if death := chances.get(int(self.position)):
            self._message = f"{death.saving[0]} here would have avoided {death.cause}."

    def _save_still(self) -> None:
        if self._seek_bar is None:
            return
        stem = f"still-frame{int(self.position)}"
        names = (f"{stem}-{n}.png" if n > 1 else f"{stem}.png" for n in count(1))
        path = next(self._folder / name for name in names if not (self._folder / name).exists())
        try:
            check_folder(self._folder)
            self._folder.mkdir(exist_ok=True)
            write_still(path, np.ascontiguousarray(self.controls.canvas[: self.controls.footer.y]))
        except (InputError, OSError) as error:
            self._message = f"Not saved: {error}"
        else:
            self._message = f"Saved {path.name}"
            log.info(f"Saved {path}")
