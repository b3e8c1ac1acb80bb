"""The whole picture: a title over a grid of panels, and under them a row for each that has given up its room."""

import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np

from playlens.drawing import paint, wording
from playlens.drawing.fonts import paragraph
from playlens.drawing.layout import GAP, Needs, PanelLayout, arrange
from playlens.drawing.overlay import FEW_ACTIONS
from playlens.drawing.paint import Box, fill, lines_height, pill, pill_width, write, write_lines
from playlens.drawing.panel import Panel
from playlens.drawing.row import ResultRow, draw_row, row_height
from playlens.errors import InputError
from playlens.games.contract import Picture, Size
from playlens.games.registry import title_of
from playlens.replays.playback import Moment, PanelInfo

TEXT_ASPECT, USUAL_NAME = 2.0, 8
# Lengths at scale 1. The corner holds the clock and the video's pace.
TITLE, NOTE, CORNER, ROW_SCALE = 32, 16, 150, 0.9


@dataclass(frozen=True)
class Contents:
    """What a composition shows, whatever its size."""

    infos: Sequence[PanelInfo]
    #: Any one of each panel, for the shape of its picture.
    moments: Sequence[Moment]
    title: str
    note: str


class Arrangement:
    """Where everything goes. The panels in `retired` get a row each."""

    def __init__(self, size: Size, contents: Contents, retired: Collection[int] = ()) -> None:
        self.size, self.contents, self.retired = size, contents, sorted(retired)
        self.unit = unit = unit_of(size)
        gap = round(GAP * unit)
        width = size[0] - 2 * gap
        room, upright = width - round((CORNER + 8) * unit), size[1] > 1.2 * size[0]
        self.title = paragraph(contents.title, round(TITLE * unit * (1.2 if upright else 1)), room, 2 + upright, True)
        self.note = paragraph(contents.note, round(NOTE * unit), room, 1 + upright)
        heading = sum(lines_height(lines, text_size) for text_size, lines in (self.title, self.note))
        pitch = round(row_height(width / (ROW_SCALE * unit), with_bar=False) * ROW_SCALE * unit) + gap // 2
        below = len(self.retired) * pitch + gap // 2 if retired else 0
        area = Box(gap, gap // 2 + heading + gap // 2, width, size[1] - heading - 2 * gap - below)
        playing = [index for index in range(len(contents.infos)) if index not in retired]
        self.panels: dict[int, PanelLayout] = dict(
            zip(playing, arrange(area, _needs(contents, len(playing)), unit), strict=False)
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


class Composition:
    """Draws onto `canvas`, which starts blank and must be left alone between frames."""

    def __init__(self, canvas: Picture, contents: Contents, retired: Collection[int] = ()) -> None:
        self.canvas, size = canvas, (canvas.shape[1], canvas.shape[0])
        self.arrangement = arrangement = Arrangement(size, contents, retired)
        if not arrangement.panels:
            count = len(contents.infos)
            raise InputError(f"{count} panels do not fit in {size[0]}x{size[1]}. Use a larger or squarer --size.")
        self._panels = {
            index: Panel(canvas, layout, contents.infos[index]) for index, layout in arrangement.panels.items()
        }
        for index, box in arrangement.rows.items():
            draw_row(
                canvas, box, ResultRow(contents.infos[index], contents.moments[index]), ROW_SCALE * arrangement.unit
            )
        box, corner = arrangement.heading, round(CORNER * arrangement.unit)
        y = box.y + write_lines(canvas, arrangement.title[1], box.x, box.y, arrangement.title[0], bold=True)
        write_lines(canvas, arrangement.note[1], box.x, y, arrangement.note[0], paint.MUTED)
        self._corner = box._replace(x=box.right - corner, width=corner)
        # The pace can stand higher than a short heading, and its rounded corners blur past its edges.
        self._wiped = Box(self._corner.x - 2, 0, corner + 4, box.bottom)

    def draw(self, moments: Sequence[Moment], seconds: float, pace: float = 1) -> Picture:
        """`pace` is how many seconds of the game go by in one of the video."""
        for index, panel in self._panels.items():
            panel.draw(moments[index])
        box, size = self._corner, round(19 * self.arrangement.unit)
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
    """Return how much larger text should be than in 1280×720."""
    return min(math.sqrt(size[0] * size[1] / (1280 * 720)), size[0] / 720, size[1] / 560)


def default_title(infos: Sequence[PanelInfo]) -> str:
    games = {info.header.game for info in infos}
    return f"Who is playing {title_of(games.pop())}?" if len(games) == 1 else "Who is playing?"


def best_size(width: int, contents: Contents) -> Size:
    """Return 16:9, unless 4:3 or a square gives three or more games much more room."""
    best = (width, width * 9 // 32 * 2)
    if len(contents.infos) <= 2:
        return best
    for taller in [(width, width * 3 // 8 * 2), (width, width)]:
        if Arrangement(taller, contents).picture_width > 1.12 * Arrangement(best, contents).picture_width:
            best = taller
    return best


def _needs(contents: Contents, count: int) -> Needs:
    pictures, infos = (moment.picture for moment in contents.moments), contents.infos
    aspect = min(TEXT_ASPECT if picture is None else picture.shape[1] / picture.shape[0] for picture in pictures)
    # A game of turns may name its moves only as it goes.
    longest = max((len(action) for info in infos for action in info.actions), default=USUAL_NAME)
    return Needs(count, aspect, max(len(info.actions) or FEW_ACTIONS for info in infos), longest)
