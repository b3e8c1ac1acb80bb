"""The whole picture: a title over a grid of panels, and under them a row for each that has given up its room."""

import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np

from playlens.errors import InputError
from playlens.games.contract import Picture
from playlens.games.registry import title_of
from playlens.video import paint, wording
from playlens.video.clip import Size
from playlens.video.fonts import paragraph
from playlens.video.layout import GAP, Needs, PanelLayout, arrange
from playlens.video.paint import Box, fill, lines_height, pill, pill_width, write, write_lines
from playlens.video.panel import Panel
from playlens.video.playback import Cast, Moment
from playlens.video.row import Standing, draw_row, row_height

TEXT_ASPECT = 2.0
# Lengths at scale 1. The corner holds the clock and the video's pace.
TITLE, NOTE, CORNER, ROW_SCALE = 32, 16, 150, 0.9


@dataclass(frozen=True)
class Billing:
    """What a stage shows, whatever its size."""

    casts: Sequence[Cast]
    #: Any one of each panel, for the shape of its picture.
    moments: Sequence[Moment]
    title: str
    note: str


class Plan:
    """Where everything goes. The panels in `retired` get a row each."""

    def __init__(self, size: Size, billing: Billing, retired: Collection[int] = ()) -> None:
        self.size, self.billing, self.retired = size, billing, sorted(retired)
        self.unit = unit = unit_of(size)
        gap = round(GAP * unit)
        width = size[0] - 2 * gap
        room, upright = width - round((CORNER + 8) * unit), size[1] > 1.2 * size[0]
        self.title = paragraph(billing.title, round(TITLE * unit * (1.2 if upright else 1)), room, 2 + upright, True)
        self.note = paragraph(billing.note, round(NOTE * unit), room, 1 + upright)
        heading = sum(lines_height(lines, text_size) for text_size, lines in (self.title, self.note))
        pitch = round(row_height(width / (ROW_SCALE * unit), with_bar=False) * ROW_SCALE * unit) + gap // 2
        below = len(self.retired) * pitch + gap // 2 * bool(retired)
        area = Box(gap, gap // 2 + heading + gap // 2, width, size[1] - heading - 2 * gap - below)
        playing = [index for index in range(len(billing.casts)) if index not in retired]
        self.panels: dict[int, PanelLayout] = dict(
            zip(playing, arrange(area, _needs(billing, len(playing)), unit), strict=False)
        )
        cards = [layout.card for layout in self.panels.values()] or [area]
        self.heading = Box(gap + gap // 3, cards[0].y - heading - gap // 2, width - 2 * (gap // 3), heading)
        self.rows = {
            index: Box(gap, cards[-1].bottom + gap + place * pitch, width, pitch - gap // 2)
            for place, index in enumerate(self.retired)
        }

    @property
    def picture_width(self) -> int:
        return next((layout.picture.width for layout in self.panels.values()), 0)


class Stage:
    """Draws onto `canvas`, which starts blank and must be left alone between frames."""

    def __init__(self, canvas: Picture, billing: Billing, retired: Collection[int] = ()) -> None:
        self.canvas, size = canvas, (canvas.shape[1], canvas.shape[0])
        self.plan = plan = Plan(size, billing, retired)
        if not plan.panels:
            count = len(billing.casts)
            raise InputError(f"{count} panels do not fit in {size[0]}x{size[1]}. Use a larger or squarer --size.")
        self._panels = {index: Panel(canvas, layout, billing.casts[index]) for index, layout in plan.panels.items()}
        for index, box in plan.rows.items():
            draw_row(canvas, box, Standing(billing.casts[index], billing.moments[index]), ROW_SCALE * plan.unit)
        box, corner = plan.heading, round(CORNER * plan.unit)
        y = box.y + write_lines(canvas, plan.title[1], box.x, box.y, plan.title[0], bold=True)
        write_lines(canvas, plan.note[1], box.x, y, plan.note[0], paint.MUTED)
        self._corner = box._replace(x=box.right - corner, width=corner)
        # The pace can stand higher than a short heading, and its rounded corners blur past its edges.
        self._wiped = Box(self._corner.x - 2, 0, corner + 4, box.bottom)

    def draw(self, moments: Sequence[Moment], seconds: float, pace: float = 1) -> Picture:
        """`pace` is how many seconds of the game go by in one of the video."""
        for index, panel in self._panels.items():
            panel.draw(moments[index])
        box, size = self._corner, round(19 * self.plan.unit)
        fill(self.canvas, self._wiped, paint.BACKGROUND)
        clock = f"{seconds:.1f} s" if seconds < 100 else f"{seconds:.0f} s"
        write(self.canvas, clock, box.right - 1, box.bottom - round(0.7 * size), size, bold=True, align="right")
        if words := wording.pace_words(pace):
            x = max(box.right - pill_width(words, size), box.x)
            pill(self.canvas, words, x, box.bottom - round(2.2 * size), size, paint.TEXT, room=box.right - x)
        return self.canvas


def blank(size: Size) -> Picture:
    canvas = np.empty((size[1], size[0], 3), np.uint8)
    fill(canvas, Box(0, 0, *size), paint.BACKGROUND)
    return canvas


def unit_of(size: Size) -> float:
    """How much larger than in 1280×720 text should be."""
    return min(math.sqrt(size[0] * size[1] / (1280 * 720)), size[0] / 720, size[1] / 560)


def default_title(casts: Sequence[Cast]) -> str:
    games = {cast.header.game for cast in casts}
    return f"Who is playing {title_of(games.pop())}?" if len(games) == 1 else "Who is playing?"


def best_size(width: int, billing: Billing) -> Size:
    """16:9, unless 4:3 or a square gives three or more games much more room."""
    best = (width, width * 9 // 32 * 2)
    for taller in [(width, width * 3 // 8 * 2), (width, width)] * (len(billing.casts) > 2):
        if Plan(taller, billing).picture_width > 1.12 * Plan(best, billing).picture_width:
            best = taller
    return best


def _needs(billing: Billing, count: int) -> Needs:
    pictures, casts = (moment.picture for moment in billing.moments), billing.casts
    aspect = min(TEXT_ASPECT if picture is None else picture.shape[1] / picture.shape[0] for picture in pictures)
    longest = max(len(action) for cast in casts for action in cast.actions)
    return Needs(count, aspect, max(len(cast.actions) for cast in casts), longest)
