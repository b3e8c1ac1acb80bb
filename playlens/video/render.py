"""`render`: replays side by side, as a video or a still."""

import math
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing
from fractions import Fraction
from functools import partial
from pathlib import Path
from typing import Any

from playlens import progress
from playlens.errors import InputError
from playlens.files import StrPath, absolute, check_output
from playlens.games.contract import Picture
from playlens.options import Several, with_options
from playlens.replays.games import Allowed
from playlens.replays.paths import PathsLike, find_replays
from playlens.replays.reader import Replay, read_replay
from playlens.video import encoding
from playlens.video.card import Standing, draw_card
from playlens.video.clip import Clip, make_clip
from playlens.video.playback import Moment
from playlens.video.reel import Reel
from playlens.video.stage import Stage, best_size, blank
from playlens.video.video import Video

VIDEO_WIDTH, GIF_WIDTH = 1280, 800
# A GIF's delays are whole hundredths of a second.
VIDEO_RATE, GIF_RATE = 30, 20
LAST_FRAME_S, CARD_S = 0.6, 3


@with_options(Clip)
def render(
    replays: PathsLike,
    *,
    out: StrPath,
    game: str | None = None,
    view: Several[str] = (),
    partial: bool = False,
    force: bool = False,
    **options: Any,
) -> Video:
    """Draw up to six replays side by side into `out`: .mp4, .webm, .gif, or .png for one `frame`."""
    path, paths = absolute(out), find_replays(replays, partial)
    clip = make_clip(path, len(paths), options)
    check_output(path, force)
    return render_replays([read_replay(replay, partial) for replay in paths], path, clip, Allowed(game, view))


def seed_note(seeds: Sequence[int]) -> str:
    return f"seed {seeds[0]}" if len(set(seeds)) == 1 else "different seeds: " + ", ".join(map(str, seeds))


def render_replays(
    replays: Sequence[Replay],
    path: Path,
    clip: Clip,
    allowed: Allowed,
    note: str | None = None,
    overall: Sequence[str] = (),
) -> Video:
    """`note` says how the seed was chosen, and `overall` adds a line per panel to the closing card."""
    with ExitStack() as stack:
        names = [*clip.names, *[None] * len(replays)]
        reels = [_Projector(Reel(stack, replay, allowed, name)) for replay, name in zip(replays, names, strict=False)]
        casts, fps = [reel.cast for reel in reels], reels[0].cast.fps
        length = max(reel.seconds for reel in reels)
        start = Fraction(round(clip.start * fps) if clip.frame is None else clip.frame, fps)
        suffix = path.suffix.lower()
        if suffix == ".png" and clip.frame is None and not clip.start:
            start = Fraction(int(length * fps) // 2, fps)
        if not 0 <= start <= length:
            asked = f"--start {clip.start:g}" if clip.frame is None else f"--frame {clip.frame}"
            raise InputError(
                f"{asked} is outside the game, which lasts {float(length):.1f} s ({length * fps} frames). "
                "Render the replays again from a moment inside it."
            )
        moments = [reel.at(start) for reel in reels]
        size = clip.size or best_size(GIF_WIDTH if suffix == ".gif" else VIDEO_WIDTH, casts, moments)
        note = note or seed_note([replay.header.seed for replay in replays])
        stage = Stage(blank(size), casts, moments, clip.title, note)
        if suffix == ".png":
            encoding.write_still(path, stage.draw(moments, float(start)))
            return Video(path, *size, 0)

        rate = Fraction(GIF_RATE) if suffix == ".gif" else Fraction(fps, max(round(fps / VIDEO_RATE), 1))
        count = math.ceil((length - start + Fraction(LAST_FRAME_S)) * rate)
        count = min(count, max(round(clip.seconds * rate), 1)) if clip.seconds else count
        card_count = round(CARD_S * rate)

        def frames() -> Iterator[Picture]:
            with progress.track("Rendering", count) as task:
                for index in range(count):
                    now = min(start + index / rate, length)
                    yield stage.draw([reel.at(now) for reel in reels], float(now))
                    task.advance()
            lines = [*overall, *[""] * len(reels)]
            standings = [reel.standing(line) for reel, line in zip(reels, lines, strict=False)]
            yield from [draw_card(size, standings, clip.title, note)] * card_count

        with closing(frames()) as pictures:  # type: ignore[type-var]
            encoding.write_video(path, pictures, size, rate)
        return Video(path, *size, round(float((count + card_count) / rate), 3))


class _Projector:
    """One reel, played forward by game time."""

    def __init__(self, reel: Reel) -> None:
        self._reel, self.cast = reel, reel.cast
        self.seconds = Fraction(reel.replay.frames, self.cast.fps)
        self._playback = reel.playback(partial(next, reel.replay.decisions(), None))
        self._last: Moment | None = None

    def at(self, seconds: Fraction) -> Moment:
        frame = min(round(seconds * self.cast.fps), self._reel.replay.frames)
        if self._last is None or (self._last.frame != frame and not self._last.end):
            self._last = self._reel.concluded(self._playback.moment(frame))
        return self._last

    def standing(self, overall: str) -> Standing:
        """From the game played to its end, so that an edited result cannot reach the card."""
        return Standing(self.cast, self.at(self.seconds), overall)
