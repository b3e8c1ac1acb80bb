"""`render`: replays side by side, as a video or a still."""

import base64
import math
import re
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path

from playlens import progress
from playlens.episodes.assists import parse_assist
from playlens.episodes.setup import check_range
from playlens.errors import InputError, shorten, unknown
from playlens.files import StrPath, absolute, check_output
from playlens.games.catalog import blaming_users_game, make_game
from playlens.games.contract import Game, Picture
from playlens.replays import encoding
from playlens.replays.picture.card import Standing, draw_card
from playlens.replays.picture.layout import MAX_PANELS
from playlens.replays.picture.stage import Size, Stage, best_size, blank
from playlens.replays.playback import Cast, Moment, Playback, concluded
from playlens.replays.reader import PathsLike, Replay, check_same_game, find_replays, game_name_for, read_replay

VIDEO_WIDTH, GIF_WIDTH = 1280, 800
SMALLEST_SIDE, LARGEST_SIDE = 240, 4096
# A GIF's delays are whole hundredths of a second.
VIDEO_RATE, GIF_RATE = 30, 20
LAST_FRAME_S, CARD_S = 0.6, 3
INLINE_BYTES = 30 * 2**20


@dataclass(frozen=True)
class Clip:
    """How to frame a video. None of it changes a score."""

    start: float = 0
    seconds: float | None = None
    size: Size | None = None
    title: str | None = None
    names: Sequence[str] = ()
    #: For a still.
    frame: int | None = None


@dataclass(frozen=True)
class Video:
    """A rendered file. It shows inline in a notebook."""

    path: Path
    width: int
    height: int
    seconds: float

    def __fspath__(self) -> str:
        return str(self.path)

    def _repr_html_(self) -> str | None:
        if self.path.stat().st_size > INLINE_BYTES:
            return None
        kind, data = self.path.suffix.lower()[1:], base64.b64encode(self.path.read_bytes()).decode()
        if kind in ("png", "gif"):
            return f'<img alt="Game panels" style="max-width:100%" src="data:image/{kind};base64,{data}">'
        return f'<video controls loop muted style="max-width:100%" src="data:video/{kind};base64,{data}"></video>'


def render(
    replays: PathsLike,
    *,
    out: StrPath,
    start: float = 0,
    seconds: float | None = None,
    size: str | Size | None = None,
    title: str | None = None,
    names: Sequence[str] = (),
    frame: int | None = None,
    game: str | None = None,
    partial: bool = False,
    force: bool = False,
) -> Video:
    """Draw up to six replays side by side into `out`: .mp4, .webm, .gif, or .png for one `frame`."""
    path, paths = absolute(out), find_replays(replays, partial)
    clip = make_clip(path, len(paths), start, seconds, size, title, names, frame)
    check_output(path, force)
    return render_replays([read_replay(replay, partial) for replay in paths], path, clip, game)


def make_clip(
    out: Path,
    panels: int,
    start: float,
    seconds: float | None,
    size: str | Size | None,
    title: str | None,
    names: Sequence[str],
    frame: int | None = None,
) -> Clip:
    """A Clip from what a user typed, checked."""
    if out.suffix.lower() not in encoding.SUFFIXES:
        raise unknown("file type for --out", out.suffix or out.name, encoding.SUFFIXES)
    check_panel_count(panels)
    names = [names] if isinstance(names, str) else names
    if len(names) > panels:
        raise InputError(f"there are {len(names)} names for {panels} panels. Give one --name per panel.")
    check_range("--start", start, 0, 100_000)
    if seconds is not None:
        check_range("--seconds", seconds, 0.01, 100_000)
    if frame is not None and out.suffix.lower() != ".png":
        raise InputError("--frame makes a still. End --out in .png, or use --start for a video.")
    return Clip(start, seconds, None if size is None else parse_size(size), title, tuple(names), frame)


def check_panel_count(panels: int) -> None:
    if panels > MAX_PANELS:
        raise InputError(f"that makes {panels} panels, and {MAX_PANELS} is the most that fit. Choose fewer.")


def parse_size(size: str | Size) -> Size:
    found = re.fullmatch(
        r"(\d{1,9}) ?[x×] ?(\d{1,9})", size.strip().lower() if isinstance(size, str) else "{}x{}".format(*size)
    )
    if not found:
        raise InputError(f"cannot read the size {shorten(str(size))!r}. Write it like 1080x1080.")
    width, height = int(found[1]), int(found[2])
    if width % 2 or height % 2 or not SMALLEST_SIDE <= min(width, height) <= max(width, height) <= LARGEST_SIDE:
        raise InputError(
            f"cannot use the size {width}x{height}. Use even sides from {SMALLEST_SIDE} to {LARGEST_SIDE}."
        )
    if max(width, height) > 4 * min(width, height):
        raise InputError(f"the size {width}x{height} is too thin. Keep the sides within 4 to 1.")
    return width, height


def open_game(stack: ExitStack, replay: Replay, allowed: str | None) -> Game:
    """The replay's game, ready to draw, closed with `stack`."""
    name = game_name_for(replay, allowed)
    stack.enter_context(blaming_users_game(name))
    game = stack.enter_context(closing(make_game(name, drawn=True, version=replay.header.game_version)))
    check_same_game(replay, game)
    return game


def seed_note(seeds: Sequence[int]) -> str:
    return f"seed {seeds[0]}" if len(set(seeds)) == 1 else "different seeds: " + ", ".join(map(str, seeds))


def render_replays(
    replays: Sequence[Replay],
    path: Path,
    clip: Clip,
    game: str | None,
    note: str | None = None,
    overall: Sequence[str] = (),
) -> Video:
    """`note` says how the seed was chosen, and `overall` adds a line per panel to the closing card."""
    with ExitStack() as stack:
        names = [*clip.names, *[None] * len(replays)]
        reels = [
            _Reel(replay, open_game(stack, replay, game), name) for replay, name in zip(replays, names, strict=False)
        ]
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


class _Reel:
    """One replay, played forward by game time."""

    def __init__(self, replay: Replay, game: Game, name: str | None) -> None:
        self.replay, self.cast = replay, Cast.of(replay.header, game, name)
        self.seconds = Fraction(replay.frames, self.cast.fps)
        decisions = replay.decisions()
        self._playback = Playback(game, replay.header, lambda: next(decisions, None))
        self._latency_ms = replay.tally.latency_ms
        self._last: Moment | None = None

    def at(self, seconds: Fraction) -> Moment:
        replay = self.replay
        frame = min(round(seconds * self.cast.fps), replay.frames)
        if self._last is None or (self._last.frame != frame and not self._last.end):
            end = replay.result.end if replay.result else None
            self._last = concluded(self._playback.moment(frame), replay.frames, end, self._latency_ms)
        return self._last

    def standing(self, overall: str) -> Standing:
        """From the game played to its end, so that an edited result cannot reach the card."""
        last, replay = self.at(self.seconds), self.replay
        switches = parse_assist([*replay.header.assist, *replay.tally.switches])
        return Standing(self.cast, switches, last.score, str(last.end), last.frame, replay.tally.overrides, overall)
