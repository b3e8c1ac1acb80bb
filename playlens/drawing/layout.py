"""Where panels go, and where the parts of a panel go."""

import math
from dataclasses import dataclass
from itertools import product
from typing import NamedTuple

from playlens.drawing.paint import Box

# Lengths at scale 1, which suits a picture of 1280×720.
GAP, PADDING, STRIP, BARS, BAR_GAP = 12, 10, 5, 28, 5
SCALES = (1.4, 1.25, 1.1, 1.0, 0.9, 0.8, 0.7, 0.55, 0.4)
# What a bar needs beside its name, for the mark, the label and the percentage.
BAR_FIXTURES, BAR_CHARACTER = 146, 9
#: A layout is marked down if the game has less than this share of its panel.
DOMINANT = 0.6


class Shape(NamedTuple):
    """The wider a panel is, the fewer rows its words take."""

    narrowest: int
    #: Its height over the picture. 0 puts it in a column beside the picture.
    header: int
    #: 0 puts it beside the bars.
    fine_print: int


SHAPES = (Shape(800, 50, 0), Shape(540, 66, 20), Shape(360, 66, 34), Shape(800, 0, 0), Shape(500, 0, 20))
COLUMN_WIDTH, COLUMN_HEIGHT = 204, 170


@dataclass(frozen=True)
class PanelLayout:
    scale: float
    card: Box
    #: Who is playing, and their score.
    plate: Box
    score: Box
    picture: Box
    #: The timeline, under the picture.
    strip: Box
    #: One row, which may have room only for the likeliest options.
    bars: list[Box]
    fine_print: Box


@dataclass(frozen=True)
class Needs:
    """What the panels have to show."""

    count: int
    aspect: float
    options: int
    longest_option: int


def arrange(area: Box, needs: Needs, unit: float) -> list[PanelLayout]:
    """Return the grid and text size that best trade picture size against legibility."""

    def merit(panels: list[PanelLayout]) -> float:
        first = panels[0]
        size, relative = first.picture.width * first.picture.height, first.scale / unit
        legibility = relative**0.7 if relative >= 1 else relative**1.6
        dominance = min(size / (first.card.width * first.card.height) / DOMINANT, 1) ** 3
        ragged = panels[-1].card.right < max(panel.card.right for panel in panels)
        filled = len(panels) * first.card.width * first.card.height / (area.width * area.height)
        return size * legibility * dominance * filled**0.6 * (0.85 if ragged else 1)

    choices = product(range(1, needs.count + 1), SCALES, SHAPES)
    grids = [grid for columns, scale, shape in choices if (grid := _grid(area, needs, columns, scale * unit, shape))]
    return max(grids, key=merit) if grids else []


def _grid(area: Box, needs: Needs, columns: int, scale: float, shape: Shape) -> list[PanelLayout] | None:
    rows, gap = math.ceil(needs.count / columns), round(GAP * scale)
    room_width, room_height = (area.width + gap) // columns - gap, (area.height + gap) // rows - gap
    around = _panel(Box(0, 0, room_width, 0), 0, needs, scale, shape).card.height
    column = 0 if shape.header else round(COLUMN_WIDTH * scale)
    picture_width = min(room_width - column, int((room_height - around) * needs.aspect))
    picture_height = int(picture_width / needs.aspect)
    width = max(picture_width + column, round(shape.narrowest * scale))
    if min(picture_width, picture_height) < (COLUMN_HEIGHT * scale if column else 24) or width > room_width:
        return None
    height = picture_height + around
    top = area.y + (area.height - rows * (height + gap) + gap) // 2
    panels = []
    for index in range(needs.count):
        row, along = divmod(index, columns)
        in_row = min(columns, needs.count - row * columns)
        left = area.x + (area.width - in_row * (width + gap) + gap) // 2
        place = Box(left + along * (width + gap), top + row * (height + gap), width, picture_height)
        panels.append(_panel(place, picture_width, needs, scale, shape))
    return panels


def _panel(place: Box, picture_width: int, needs: Needs, scale: float, shape: Shape) -> PanelLayout:
    """`place` has the card's corner and width, and the picture's height."""

    def px(length: float) -> int:
        return max(round(length * scale), 1)

    gap, left, inner = px(BAR_GAP), place.x + px(PADDING), place.width - 2 * px(PADDING)
    if shape.header:
        header = Box(left, place.y + px(2), inner, px(shape.header - 4))
        figure = min(px(136 if shape.fine_print else 186), round(0.3 * inner))
        plate, score = (
            header._replace(width=inner - figure - px(4)),
            header._replace(x=header.right - figure, width=figure),
        )
        picture = Box(place.x + (place.width - picture_width) // 2, header.bottom + px(2), picture_width, place.height)
    else:
        picture = place._replace(x=place.right - picture_width, width=picture_width)
        score = Box(left, picture.bottom - px(62), picture.x - left - px(PADDING), px(62))
        plate = score._replace(y=place.y + px(4), height=score.y - place.y - px(4))
    strip = picture._replace(y=picture.bottom, height=px(STRIP))
    row = Box(left, strip.bottom + gap, inner if shape.fine_print else round(0.66 * inner), px(BARS))
    if shape.fine_print:
        fine_print = Box(left, row.bottom + px(1), inner, px(shape.fine_print))
    else:
        fine_print = Box(row.right + 2 * gap, row.y - px(3), inner - row.width - 2 * gap, row.height + 2 * px(3))
    fitting = (row.width + gap) // (px(BAR_FIXTURES + BAR_CHARACTER * min(needs.longest_option, 16)) + gap)
    count = max(min(fitting, needs.options), 1)
    pitch = (row.width + gap) // count
    bars = [row._replace(x=row.x + index * pitch, width=pitch - gap) for index in range(count)]
    card = place._replace(height=fine_print.bottom + px(3) - place.y)
    return PanelLayout(scale, card, plate, score, picture, strip, bars, fine_print)
