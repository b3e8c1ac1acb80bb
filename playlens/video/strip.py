"""The timeline under a panel's picture: amber where code helped, with a mark for each switch and late answer."""

from playlens.games.contract import Picture
from playlens.video import paint
from playlens.video.paint import Box, fill
from playlens.video.playback import Moment

# A run that is still being played gets this much room, and more when it needs it.
LIVE_SPAN_S = 30


def draw_strip(canvas: Picture, box: Box, moment: Moment, fps: int) -> None:
    span = max(moment.length or LIVE_SPAN_S * fps, moment.frame, 1)
    phases, thick = moment.story.phases, max(box.height // 2, 2)

    def x_of(frame: int) -> int:
        return box.x + min(frame, span) * box.width // span

    def mark(frame: int, colour: paint.Colour, width: int) -> None:
        fill(canvas, box._replace(x=min(x_of(frame), box.right - width), width=width), colour)

    fill(canvas, box, paint.TRACK)
    for phase in phases:
        stretch = box._replace(x=x_of(phase.start), width=x_of(moment.frame) - x_of(phase.start))
        fill(canvas, stretch, paint.CODE if phase.conditions.helped else paint.MODEL_BAR)
    for frame in moment.story.late_marks:
        mark(frame, paint.ALARM, thick)
    for phase in phases[1:]:
        mark(phase.start, paint.TEXT, thick + 1)
