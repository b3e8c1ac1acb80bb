"""The closing card, which compares the results."""

from collections.abc import Sequence
from dataclasses import dataclass

from playlens.games.contract import Picture
from playlens.replays.phases import assist_over, clock_over, view_over
from playlens.video import paint, wording
from playlens.video.clip import Size
from playlens.video.paint import Box, fill, pill, write
from playlens.video.playback import Cast, Moment
from playlens.video.stage import blank, default_title, draw_title, unit_of
from playlens.views.view import view_of


@dataclass(frozen=True)
class Standing:
    cast: Cast
    last: Moment
    #: A line about the other seeds, if there were any.
    overall: str = ""


def draw_card(size: Size, standings: Sequence[Standing], title: str | None, note: str) -> Picture:
    canvas, unit = blank(size), min(unit_of(size), size[0] / 1280 * 1.1)

    def px(length: float) -> int:
        return round(length * unit)

    margin, heading, footer = px(48), px(84), px(56)
    pitch = min((size[1] - heading - footer - px(16)) // len(standings), px(136))
    top = (size[1] - heading - footer - pitch * len(standings)) // 2
    width = size[0] - 2 * margin
    draw_title(
        canvas, Box(margin, top, width, heading), title or default_title([s.cast for s in standings]), note, unit * 1.1
    )
    low = min(0, *(standing.last.score for standing in standings))
    span = max(standing.last.score for standing in standings) - low or 1
    for index, standing in enumerate(standings):
        row = Box(margin, top + heading + index * pitch, width, pitch - px(10))
        _draw_row(canvas, row, standing, (standing.last.score - low) / span, min(unit, row.height / 92))
    y = top + heading + pitch * len(standings) + footer // 2
    used = write(canvas, "playlens", size[0] - margin, y, px(20), bold=True, align="right")
    legend = "Whole-episode scores. Blue: the agent alone. Amber: code helped."
    write(canvas, legend, margin, y, px(17), paint.MUTED, room=width - used - px(12))
    return canvas


def _draw_row(canvas: Picture, box: Box, standing: Standing, share: float, unit: float) -> None:
    def px(length: float) -> int:
        return max(round(length * unit), 1)

    cast, header, last = standing.cast, standing.cast.header, standing.last
    phases = last.story.phases
    colour = paint.CODE if any(phase.conditions.helped for phase in phases) else paint.MODEL
    fill(canvas, box, paint.CARD, px(12))
    left, right = box.x + px(20), box.right - px(20)
    upper, lower = box.middle - px(27), box.middle + px(29)
    score_room = px(170)
    write(
        canvas,
        wording.number(standing.last.score),
        right,
        box.middle - px(10),
        px(42),
        colour,
        bold=True,
        align="right",
    )
    write(canvas, cast.score_name, right, lower, px(17), paint.MUTED, align="right", room=score_room)
    right -= score_room
    x = (
        left
        + write(canvas, cast.name or header.agent.name, left, upper, px(25), bold=True, room=(right - left) // 3)
        + px(14)
    )
    x += pill(canvas, assist_over(phases, last.frame), x, upper, px(16), colour, room=right - x) + px(8)
    if told := view_over(phases, last.frame, header.history):
        own = view_of(header.view).own
        x += pill(canvas, told, x, upper, px(16), paint.CODE if own else paint.CONTROL, room=right - x) + px(8)
    if header.control:
        x += pill(canvas, "control: " + "+".join(header.control), x, upper, px(16), paint.CONTROL, room=right - x) + px(
            8
        )
    notes = [header.agent.name] * bool(cast.name) + ["trained on this game"] * (header.game in header.agent.trained_on)
    write(
        canvas,
        " · ".join([*notes, clock_over(phases, last.frame)]),
        x + px(4),
        upper,
        px(17),
        paint.MUTED,
        room=right - x,
    )
    track = Box(left, box.middle - px(4), right - left, px(12))
    fill(canvas, track, paint.TRACK, px(6))
    fill(canvas, track._replace(width=max(round(track.width * share), px(12))), colour, px(6))
    ending = f"{wording.ENDINGS.get(str(last.end), last.end)} after {last.frame / cast.fps:.1f} s"
    details = [
        ending.replace("survived after", "survived all"),
        wording.counted(last.story.overrides, "override"),
        wording.counted(last.story.late, "late answer") * bool(last.story.late),
        wording.counted(last.story.errors, "error") * bool(last.story.errors),
        wording.pauses(last.story.paused_ms),
        standing.overall,
    ]
    if cast.mark:
        alarm = paint.CONTROL if cast.sound else paint.ALARM
        paint.outline(canvas, box, alarm, px(3))
        left += pill(canvas, cast.mark, left, lower, px(16), alarm, room=right - left) + px(10)
    write(canvas, " · ".join(filter(None, details)), left, lower, px(17), paint.MUTED, room=right - left)
