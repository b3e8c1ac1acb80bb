"""A finished episode as one row: on the closing card, and where a panel has given up its room."""

from dataclasses import dataclass

from playlens.games.contract import Picture
from playlens.video import disclosures, paint, wording
from playlens.video.disclosures import Item
from playlens.video.nameplate import draw_figure, draw_nameplate
from playlens.video.paint import Box, fill
from playlens.video.playback import Cast, Moment

#: At scale 1, a row that is narrower than this takes more lines.
WIDE_FROM = 760


@dataclass(frozen=True)
class Standing:
    cast: Cast
    last: Moment
    #: Over all seeds, if there were several.
    mean: float | None = None

    @property
    def figure(self) -> float:
        return self.last.score if self.mean is None else self.mean


def row_height(width: float, with_bar: bool) -> int:
    """At scale 1."""
    return (68 if width >= WIDE_FROM else 108) + 26 * with_bar


def draw_row(canvas: Picture, box: Box, standing: Standing, scale: float, share: float | None = None) -> None:
    """`share` is the length of its bar, if it has one."""

    def px(length: float) -> int:
        return max(round(length * scale), 1)

    cast, last, wide = standing.cast, standing.last, box.width >= WIDE_FROM * scale
    colour = disclosures.colour_of(last.story.phases)
    fill(canvas, box, paint.CARD, px(12))
    badges = disclosures.badges(cast.header, last.story.phases, last.frame)
    if cast.mark:
        alarm = paint.CONTROL if cast.sound else paint.ALARM
        paint.outline(canvas, box, alarm, px(3))
        badges.insert(0, Item(cast.mark, alarm))
    inner = Box(box.x + px(14), box.y + px(5), box.width - 2 * px(14), box.height - 2 * px(5))
    figure = inner._replace(x=inner.right - px(132), width=px(132))
    meaning = cast.score_name if standing.mean is None else f"average {cast.score_name}"
    draw_figure(canvas, figure, wording.number(standing.figure), meaning, colour, scale)
    plate = Box(inner.x, inner.y, figure.x - inner.x - px(6), px(36 if wide else 64))
    unsaid, y = draw_nameplate(canvas, plate, cast, badges, scale), plate.bottom
    if share is not None:
        track = Box(plate.x, y + px(5), plate.width, px(14))
        fill(canvas, track, paint.TRACK, px(7))
        fill(canvas, track._replace(width=max(round(track.width * share), px(14))), colour, px(7))
        y = track.bottom + px(3)
    ending = wording.ending_words(last.end, last.frame / cast.fps, last.death)
    if standing.mean is not None:
        ending = f"this game: {wording.number(last.score)}, {ending}"
    items = [Item(ending, paint.ALARM if last.end == "died" else paint.TEXT), *unsaid]
    fine_print = Box(plate.x, y, plate.width, inner.bottom - y)
    disclosures.draw_fine_print(canvas, fine_print, items + disclosures.fine_print_overall(last), px(15))
