"""Replays side by side, as a video, a still or a page."""

import tempfile
from collections.abc import Generator, Sequence
from contextlib import ExitStack, closing
from dataclasses import replace
from fractions import Fraction
from pathlib import Path

from playlens.errors import InputError
from playlens.games.contract import Picture
from playlens.replays.games import Allowed
from playlens.replays.reader import Replay
from playlens.video import encoding, page
from playlens.video.caption import Caption, one_game_sentence, panel_names
from playlens.video.card import draw_card
from playlens.video.clip import Clip
from playlens.video.film import Projector, film
from playlens.video.fonts import drawable
from playlens.video.pacing import shots
from playlens.video.reel import Reel
from playlens.video.row import Standing
from playlens.video.stage import Billing, Stage, best_size, blank, default_title
from playlens.video.video import Video

WIDTHS = {".gif": 800, ".html": 960}
VIDEO_WIDTH = 1280
# A GIF's delays are whole hundredths of a second.
VIDEO_RATE, GIF_RATE = 30, 20
CARD_S = 3


def render_replays(replays: Sequence[Replay], path: Path, clip: Clip, allowed: Allowed, caption: Caption) -> Video:
    with ExitStack() as stack:
        names, suffix = [*clip.names, *[None] * len(replays)], path.suffix.lower()
        projectors = [Projector(Reel(stack, r, allowed, name)) for r, name in zip(replays, names, strict=False)]
        casts, length = [one.cast for one in projectors], max(one.seconds for one in projectors)
        start, fps = _start(clip, suffix, length, casts[0].fps), casts[0].fps
        title = drawable(clip.title or "") or default_title(casts)
        billing = Billing(casts, [one.at(start) for one in projectors], title, caption.note)
        size = clip.size or best_size(WIDTHS.get(suffix, VIDEO_WIDTH), billing)
        stage = Stage(blank(size), billing)
        if suffix == ".png":
            encoding.write_still(path, stage.draw(billing.moments, float(start)))
            return Video(path, *size, 0)

        rate = Fraction(GIF_RATE) if suffix == ".gif" else Fraction(fps, max(round(fps / VIDEO_RATE), 1))
        stop = start + Fraction(str(clip.seconds)) if clip.seconds else length + 1
        deaths = [one.seconds for one in projectors if one.death and one.seconds <= stop]
        shown, card_count = shots(start, stop, length, rate, Fraction(str(clip.pace)), deaths), round(CARD_S * rate)
        seconds = round(float((len(shown) + card_count) / rate), 3)

        def frames() -> Generator[Picture, None, None]:
            yield from film(stage, projectors, shown, rate)
            closing_words = _concluded(caption, projectors)
            means = [*closing_words.means, *[None] * len(casts)]
            standings = [Standing(p.cast, p.at(p.seconds), mean) for p, mean in zip(projectors, means, strict=False)]
            yield from [draw_card(size, standings, title, closing_words)] * card_count

        with closing(frames()) as pictures:
            if suffix != ".html":
                encoding.write_video(path, pictures, size, rate)
                return Video(path, *size, seconds)
            panels = page.panels_of(projectors, shown)
            movie = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="playlens-page-")), "video.mp4")
            encoding.write_video(movie, pictures, size, rate, page.bit_rate(shown, seconds))
        words = _concluded(caption, projectors)
        page.write(path, clip.title or title, words, Video(movie, *size, seconds), shown, rate, projectors, panels)
        return Video(path, *size, seconds)


def _start(clip: Clip, suffix: str, length: Fraction, fps: int) -> Fraction:
    start = Fraction(round(clip.start * fps) if clip.frame is None else clip.frame, fps)
    if suffix == ".png" and clip.frame is None and not clip.start:
        start = Fraction(int(length * fps) // 2, fps)
    if not 0 <= start <= length:
        asked = f"--start {clip.start:g}" if clip.frame is None else f"--frame {clip.frame}"
        raise InputError(
            f"{asked} is outside the game, which lasts {float(length):.1f} s ({length * fps} frames). "
            "Render the replays again from a moment inside it."
        )
    return start


def _concluded(caption: Caption, projectors: Sequence[Projector]) -> Caption:
    """Scores come from the games played to their ends, so that an edited result cannot reach the card."""
    if not all(one.cast.sound for one in projectors):
        return Caption(caption.note, caption.command, "A replay here fails verification, so these scores show nothing.")
    if caption.sentence:
        return caption
    replays, scores = [one.reel.replay for one in projectors], [one.at(one.seconds).score for one in projectors]
    names = panel_names(replays, [one.cast.name or "" for one in projectors])
    return replace(caption, sentence=one_game_sentence(replays, names, scores))
