"""A finished episode as one row: on the closing card, and where a panel has given up its room."""

from dataclasses import dataclass

from playlens.drawing import disclosures, paint, wording
from playlens.drawing.disclosures import Item
from playlens.drawing.nameplate import draw_figure, draw_nameplate
from playlens.drawing.paint import Box, fill
from playlens.formatting import number
from playlens.games.contract import Picture
from playlens.replays.playback import Moment, PanelInfo

#: At scale 1, a row that is narrower than this takes more lines.
WIDE_FROM = 760


@dataclass(frozen=True)
class ResultRow:
    info: PanelInfo
    last: Moment
    #: Over all seeds, if there were several.
    mean: float | None = None

    @property
    def figure(self) -> float:
        return self.last.score if self.mean is None else self.mean


def row_height(width: float, with_bar: bool) -> int:
    """Return the height at scale 1."""
    return (68 if width >= WIDE_FROM else 108) + (26 if with_bar else 0)


def draw_row(canvas: Picture, box: Box, row: ResultRow, scale: float, share: float | None = None) -> None:
    """`share` is the length of its bar, if it has one."""

    def px(length: float) -> int:
        return max(round(length * scale), 1)

    info, last, wide = row.info, row.last, box.width >= WIDE_FROM * scale
    colour = disclosures.colour_of(last.totals.phases)
    fill(canvas, box, paint.CARD, px(12))
    badges = disclosures.badges(info.header, last.totals.phases, last.frame)
    if info.mark:
        alarm = paint.CONTROL if info.sound else paint.ALARM
        paint.outline(canvas, box, alarm, px(3))
        badges.insert(0, Item(info.mark, alarm))
    inner = Box(box.x + px(14), box.y + px(5), box.width - 2 * px(14), box.height - 2 * px(5))
    figure = inner._replace(x=inner.right - px(132), width=px(132))
    meaning = info.score_name if row.mean is None else f"average {info.score_name}"
    draw_figure(canvas, figure, number(row.figure), meaning, colour, scale)
    plate = Box(inner.x, inner.y, figure.x - inner.x - px(6), px(36 if wide else 64))
    unsaid, y = draw_nameplate(canvas, plate, info, badges, scale), plate.bottom
    if share is not None:
        track = Box(plate.x, y + px(5), plate.width, px(14))
        fill(canvas, track, paint.TRACK, px(7))
        fill(canvas, track._replace(width=max(round(track.width * share), px(14))), colour, px(7))
        y = track.bottom + px(3)
    ending = wording.ending_words(last.end, last.frame, info, last.death)
    if row.mean is not None:
        ending = f"this game: {number(last.score)}, {ending}"
    items = [Item(ending, paint.ALARM if last.end == "died" else paint.TEXT), *unsaid]
    fine_print = Box(plate.x, y, plate.width, inner.bottom - y)
    disclosures.draw_fine_print(canvas, fine_print, items + disclosures.fine_print_overall(info, last), px(15))
