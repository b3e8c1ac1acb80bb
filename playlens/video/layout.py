"""Where panels go, and where the parts of a panel go."""

import math
from dataclasses import dataclass
from itertools import product

from playlens.video.paint import Box

MOST_BARS = 12
# Lengths at scale 1, where the smallest text is 16 px: still readable when 1280 px are shown as 800.
STRIP = 6
GAP, PADDING, HEADER, STATS_LINE, BAR, TALLEST_BAR, BAR_GAP = 12, 10, 60, 24, 25, 36, 4
SCALES = (1.25, 1.1, 1.0, 0.9, 0.8, 0.7, 0.55, 0.4)
NARROWEST_PANEL = 400
# What a bar needs beside its name, for the mark, the label and the percentage.
BAR_FIXTURES, BAR_CHARACTER = 150, 9


@dataclass(frozen=True)
class PanelLayout:
    scale: float
    card: Box
    header: Box
    picture: Box
    #: The timeline, in the gap under the picture.
    strip: Box
    bars: list[Box]
    stats: Box


@dataclass(frozen=True)
class Needs:
    """What the panels have to show."""

    count: int
    aspect: float
    options: int
    longest_option: int


def arrange(area: Box, needs: Needs, unit: float) -> list[PanelLayout]:
    """The grid, text size and place for the bars that best trade picture size against legibility."""

    def merit(panels: list[PanelLayout]) -> float:
        first = panels[0]
        relative = first.scale / unit
        legibility = relative**0.6 if relative >= 1 else relative**4
        ragged = panels[-1].card.right < max(panel.card.right for panel in panels)
        return first.picture.width * first.picture.height * legibility * (0.85 if ragged else 1)

    choices = product(range(1, needs.count + 1), SCALES, (False, True))
    grids = [grid for columns, scale, beside in choices if (grid := _grid(area, needs, columns, scale * unit, beside))]
    return max(grids, key=merit) if grids else []


def _grid(area: Box, needs: Needs, columns: int, scale: float, beside: bool) -> list[PanelLayout] | None:
    rows, gap = math.ceil(needs.count / columns), round(GAP * scale)
    width, height = (area.width - gap * (columns - 1)) // columns, (area.height - gap * (rows - 1)) // rows
    if width < NARROWEST_PANEL * scale or (sample := _panel(Box(0, 0, width, height), needs, scale, beside)) is None:
        return None
    width, height = sample.card.width, sample.card.height
    top = area.y + (area.height - rows * (height + gap) + gap) // 2
    panels = []
    for index in range(needs.count):
        row, column = divmod(index, columns)
        in_row = min(columns, needs.count - row * columns)
        left = area.x + (area.width - in_row * (width + gap) + gap) // 2
        panels.append(_moved(sample, left + column * (width + gap), top + row * (height + gap)))
    return panels


def _panel(cell: Box, needs: Needs, scale: float, beside: bool) -> PanelLayout | None:
    padding, header_height, line, bar, gap = (round(n * scale) for n in (PADDING, HEADER, STATS_LINE, BAR, BAR_GAP))
    options = min(needs.options, MOST_BARS)
    bar_width = round((BAR_FIXTURES + BAR_CHARACTER * min(needs.longest_option, 16)) * scale)
    inner = cell.inset(padding)
    top = inner.y + header_height + gap
    room_width, room_height = inner.width, inner.bottom - top
    if beside:
        columns, rows, stats_height = 1, options, 2 * line
        bar_width = max(bar_width, round(240 * scale))
        room_width -= bar_width + padding
    else:
        rows = math.ceil(options / max(min((inner.width + gap) // (bar_width + gap), options), 1))
        columns, stats_height = math.ceil(options / rows), line
        room_height -= rows * (bar + gap) + stats_height + padding
    width = min(room_width, int(room_height * needs.aspect))
    height = int(width / needs.aspect)
    if min(width, height) < 24 or (beside and rows * (bar + gap // 2) + stats_height > room_height):
        return None

    if beside:
        picture = Box(inner.x, top, width, height)
        side_width = min(inner.width - width - padding, round(bar_width * 1.5))
        inner = inner._replace(width=max(width + padding + side_width, round(NARROWEST_PANEL * scale) - 2 * padding))
        bars_height = max(height - stats_height, rows * (bar + gap // 2))
        block = Box(picture.right + padding, top, inner.right - picture.right - padding, bars_height)
    else:
        picture = Box(inner.x + (inner.width - width) // 2, top, width, height)
        bars_height = min(rows * (bar + gap) + room_height - height, rows * round((TALLEST_BAR + BAR_GAP) * scale))
        block = Box(inner.x, picture.bottom + padding, inner.width, bars_height)
    pitch_x, pitch_y = (block.width + gap) // columns, min(block.height // rows, round((TALLEST_BAR + BAR_GAP) * scale))
    bars = [
        Box(block.x + index % columns * pitch_x, block.y + index // columns * pitch_y, pitch_x - gap, pitch_y - gap)
        for index in range(options)
    ]
    stats = Box(block.x, block.bottom, block.width, stats_height)
    strip = Box(picture.x, picture.bottom + 1, picture.width, max(round(STRIP * scale), 1))
    card = Box(0, 0, inner.right + padding, stats.bottom + padding)
    return PanelLayout(scale, card, inner._replace(height=header_height), picture, strip, bars, stats)


def _moved(layout: PanelLayout, x: int, y: int) -> PanelLayout:
    def move(box: Box) -> Box:
        return box._replace(x=box.x + x, y=box.y + y)

    card, header, picture, strip = map(move, (layout.card, layout.header, layout.picture, layout.strip))
    return PanelLayout(
        layout.scale, card, header, picture, strip, [move(bar) for bar in layout.bars], move(layout.stats)
    )
