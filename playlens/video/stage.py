"""The whole picture: a title bar over a grid of panels."""

import math
from collections.abc import Sequence

import numpy as np

from playlens.errors import InputError
from playlens.games.contract import Picture
from playlens.games.registry import title_of
from playlens.video import paint
from playlens.video.clip import Size
from playlens.video.fonts import text_width
from playlens.video.layout import GAP, Needs, PanelLayout, arrange
from playlens.video.paint import Box, fill, write
from playlens.video.panel import Panel
from playlens.video.playback import Cast, Moment

TITLE_BAR = 58
TEXT_ASPECT = 2.0


class Stage:
    """Draws onto `canvas`, which starts blank and must be left alone between frames."""

    def __init__(
        self, canvas: Picture, casts: Sequence[Cast], moments: Sequence[Moment], title: str | None, note: str
    ) -> None:
        self.canvas, size = canvas, (canvas.shape[1], canvas.shape[0])
        self.unit = unit_of(size)
        layouts = _layouts(size, casts, moments)
        if not layouts:
            raise InputError(f"{len(casts)} panels do not fit in {size[0]}x{size[1]}. Use a larger or squarer --size.")
        self._panels = [Panel(self.canvas, layout, cast) for layout, cast in zip(layouts, casts, strict=True)]
        height = round(TITLE_BAR * self.unit)
        left, right = min(p.card.x for p in layouts), max(p.card.right for p in layouts)
        if right - left < 0.8 * size[0]:
            left, right = round(GAP * self.unit), size[0] - round(GAP * self.unit)
        bar = Box(left, layouts[0].card.y - height, right - left, height).inset(round(4 * self.unit))
        self._clock = Box(bar.right - round(78 * self.unit), bar.y, round(78 * self.unit), bar.height)
        draw_title(
            self.canvas,
            bar._replace(width=bar.width - self._clock.width),
            title or default_title(casts),
            note,
            self.unit,
        )

    def draw(self, moments: Sequence[Moment], seconds: float) -> Picture:
        for panel, moment in zip(self._panels, moments, strict=True):
            panel.draw(moment)
        box = self._clock
        fill(self.canvas, box, paint.BACKGROUND)
        text = f"{seconds:.1f} s" if seconds < 100 else f"{seconds:.0f} s"
        write(self.canvas, text, box.right - 1, box.middle, round(20 * self.unit), bold=True, align="right")
        return self.canvas


def blank(size: Size) -> Picture:
    canvas = np.empty((size[1], size[0], 3), np.uint8)
    fill(canvas, Box(0, 0, *size), paint.BACKGROUND)
    return canvas


def unit_of(size: Size) -> float:
    """How much larger than in 1280×720 text should be."""
    return min(math.sqrt(size[0] * size[1] / (1280 * 720)), size[0] / 1000)


def default_title(casts: Sequence[Cast]) -> str:
    games = {cast.header.game for cast in casts}
    return f"Who is playing {title_of(games.pop())}?" if len(games) == 1 else "Who is playing?"


def draw_title(canvas: Picture, box: Box, title: str, note: str, unit: float) -> None:
    """The note is never cut in favour of the title: it says how the seed was chosen."""
    small, large, gap = round(17 * unit), round(28 * unit), round(16 * unit)
    while small > 6 and text_width(note, small) > 0.6 * box.width:
        small -= 1
    room = box.width - write(canvas, note, box.right, box.middle, small, paint.MUTED, align="right") - gap
    while large > 20 * unit and text_width(title, large, True) > room:
        large -= 1
    write(canvas, title, box.x, box.middle, large, bold=True, room=room)


def best_size(width: int, casts: Sequence[Cast], moments: Sequence[Moment]) -> Size:
    """16:9, unless 4:3 gives the games much more room."""

    def picture_width(size: Size) -> int:
        return next((layout.picture.width for layout in _layouts(size, casts, moments)), 0)

    wide, tall = (width, width * 9 // 32 * 2), (width, width * 3 // 8 * 2)
    return tall if picture_width(tall) > 1.12 * picture_width(wide) and len(casts) > 2 else wide


def _layouts(size: Size, casts: Sequence[Cast], moments: Sequence[Moment]) -> list[PanelLayout]:
    unit = unit_of(size)
    margin, top = round(GAP * unit), round(TITLE_BAR * unit)
    aspect = min(TEXT_ASPECT if m.picture is None else m.picture.shape[1] / m.picture.shape[0] for m in moments)
    longest = max(len(action) for cast in casts for action in cast.actions)
    needs = Needs(len(casts), aspect, max(len(cast.actions) for cast in casts), longest)
    return arrange(
        Box(margin, top, size[0] - 2 * margin, size[1] - top - margin), needs, min(unit, size[0] / 1280 * 1.3)
    )
