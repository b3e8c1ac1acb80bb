"""One panel: who is playing, the game, and what the agent answered."""

from itertools import zip_longest
from typing import Any

from playlens.drawing import disclosures, overlay, paint
from playlens.drawing.fonts import size_to_fit
from playlens.drawing.layout import PanelLayout
from playlens.drawing.nameplate import draw_figure, draw_nameplate
from playlens.drawing.overlay import Bar
from playlens.drawing.paint import Box, fill, write
from playlens.drawing.screen import draw_screen
from playlens.formatting import number
from playlens.games.contract import Picture
from playlens.replays.phases import Phase
from playlens.replays.playback import Moment, PanelInfo

# A run that is still being played gets this much room, and more when it needs it.
LIVE_SPAN_S = 30


class Panel:
    """Draws onto the same canvas each time, and redraws only the parts that changed."""

    def __init__(self, canvas: Picture, layout: PanelLayout, info: PanelInfo) -> None:
        self._canvas, self._layout, self._info = canvas, layout, info
        self._drawn: dict[str, Any] = {}
        self._small, self._normal = self._px(15), self._px(17)
        self._unsaid: list[disclosures.Item] = []
        fill(canvas, layout.card, paint.CARD, self._px(12))

    def draw(self, moment: Moment) -> None:
        canvas, layout, info, totals = self._canvas, self._layout, self._info, moment.totals
        now = (Phase(0, totals.switches),)
        if self._changed("screen", moment.frame, moment.end, totals.decision, moment.ghosts, moment.aim):
            draw_screen(layout.picture.of(canvas), moment, info, layout.scale)
            draw_strip(canvas, layout.strip, moment, info.fps)
        if self._changed("name", now):
            fill(canvas, layout.plate, paint.CARD)
            self._unsaid = draw_nameplate(
                canvas, layout.plate, info, disclosures.badges(info.header, now), layout.scale
            )
        if self._changed("score", moment.score, now):
            fill(canvas, layout.score, paint.CARD)
            colour, column = disclosures.colour_of(now), layout.score.x == layout.plate.x
            draw_figure(canvas, layout.score, number(moment.score), info.score_name, colour, layout.scale, column)
        for index, (box, bar) in enumerate(zip_longest(layout.bars, overlay.bars(info, totals, len(layout.bars)))):
            if self._changed(f"bar {index}", bar):
                self._draw_bar(box, bar)
        if self._changed("fine print", *(items := self._unsaid + disclosures.fine_print_now(info, moment))):
            fill(canvas, layout.fine_print, paint.CARD)
            disclosures.draw_fine_print(canvas, layout.fine_print, items, self._px(14))

    def _changed(self, part: str, *content: Any) -> bool:
        changed = self._drawn.get(part) != content
        self._drawn[part] = content
        return changed

    def _px(self, length: float) -> int:
        return max(round(length * self._layout.scale), 1)

    def _draw_bar(self, box: Box, bar: Bar | None) -> None:
        canvas, radius, padding = self._canvas, self._px(5), self._px(8)
        fill(canvas, box, paint.CARD)
        if bar is None:
            return
        action, probability, label, chosen, forced = bar
        percent = None if probability is None else round(probability * 100)
        fill(canvas, box, paint.CODE if forced else paint.TRACK, radius)
        inner = box.inset(self._px(2)) if forced else box
        fill(canvas, inner, paint.TRACK, radius)
        share = min((100 if chosen and percent is None else percent or 0) / 100, 1)
        fill(
            canvas,
            inner._replace(width=round(inner.width * share)),
            paint.MODEL_BAR if chosen else paint.OTHER_BAR,
            radius,
        )
        right = box.right - padding
        if percent is not None and self._info.header.agent.probabilities:
            write(canvas, f"{percent}%", right, box.middle, self._normal, bold=chosen, align="right")
            right -= self._px(56 if percent == 100 else 46)
        if label:
            colour = paint.LABELS.get(label, paint.FAINT)
            right -= (
                write(canvas, label, right, box.middle, self._small, colour, bold=True, align="right") + padding // 2
            )
        x = box.x + padding
        if chosen or forced:
            write(canvas, "▶", x - self._px(1), box.middle, self._px(12), paint.CODE if forced else paint.TEXT)
        x += self._px(15)
        colour = paint.CODE if forced else paint.TEXT if chosen else paint.MUTED
        size = size_to_fit(action, self._normal, right - x, chosen or forced, self._px(12))
        write(canvas, action, x, box.middle, size, colour, bold=chosen or forced, room=right - x)


def draw_strip(canvas: Picture, box: Box, moment: Moment, fps: int) -> None:
    """Draw the strip under the picture: amber where code helped, with a mark for each switch and late answer."""
    span = max(moment.length or LIVE_SPAN_S * fps, moment.frame, 1)
    phases, thick = moment.totals.phases, max(box.height // 2, 2)

    def x_of(frame: int) -> int:
        return box.x + min(frame, span) * box.width // span

    def mark(frame: int, colour: paint.Colour, width: int) -> None:
        fill(canvas, box._replace(x=min(x_of(frame), box.right - width), width=width), colour)

    fill(canvas, box, paint.TRACK)
    for phase in phases:
        stretch = box._replace(x=x_of(phase.start), width=x_of(moment.frame) - x_of(phase.start))
        fill(canvas, stretch, paint.CODE if phase.switches.helped else paint.MODEL_BAR)
    for frame in moment.totals.late_marks:
        mark(frame, paint.ALARM, thick)
    for phase in phases[1:]:
        mark(phase.start, paint.TEXT, thick + 1)
