"""One panel: who is playing, the game, and what the agent answered."""

from typing import Any

from playlens.games.contract import Picture
from playlens.protocol.labels import shown_label
from playlens.protocol.messages import ACTION, options_of
from playlens.replays.phases import Phase
from playlens.video import disclosures, paint, wording
from playlens.video.fonts import size_to_fit
from playlens.video.layout import PanelLayout
from playlens.video.nameplate import draw_figure, draw_nameplate
from playlens.video.paint import Box, fill, write
from playlens.video.playback import Cast, Moment
from playlens.video.screen import draw_screen
from playlens.video.story import Story
from playlens.video.strip import draw_strip


class Panel:
    """Draws onto the same canvas each time, and redraws only the parts that changed."""

    def __init__(self, canvas: Picture, layout: PanelLayout, cast: Cast) -> None:
        self._canvas, self._layout, self._cast = canvas, layout, cast
        self._drawn: dict[str, Any] = {}
        self._small, self._normal = self._px(15), self._px(17)
        self._unsaid: list[disclosures.Item] = []
        fill(canvas, layout.card, paint.CARD, self._px(12))

    def draw(self, moment: Moment) -> None:
        canvas, layout, cast, story = self._canvas, self._layout, self._cast, moment.story
        now = (Phase(0, story.conditions),)
        if self._changed("screen", moment.frame, moment.end, story.decision, moment.ghosts):
            draw_screen(layout.picture.of(canvas), moment, cast, layout.scale)
            draw_strip(canvas, layout.strip, moment, cast.fps)
        if self._changed("name", now):
            fill(canvas, layout.plate, paint.CARD)
            self._unsaid = draw_nameplate(
                canvas, layout.plate, cast, disclosures.badges(cast.header, now), layout.scale
            )
        if self._changed("score", moment.score, now):
            fill(canvas, layout.score, paint.CARD)
            colour, column = disclosures.colour_of(now), layout.score.x == layout.plate.x
            draw_figure(
                canvas, layout.score, wording.number(moment.score), cast.score_name, colour, layout.scale, column
            )
        for index, (box, action) in enumerate(zip(layout.bars, self._actions(story), strict=False)):
            if self._changed(f"bar {index}", *(bar := _bar_content(action, story))):
                self._draw_bar(box, *bar)
        if self._changed("fine print", *(items := self._unsaid + disclosures.fine_print_now(cast, moment))):
            fill(canvas, layout.fine_print, paint.CARD)
            disclosures.draw_fine_print(canvas, layout.fine_print, items, self._px(14))

    def _changed(self, part: str, *content: Any) -> bool:
        changed = self._drawn.get(part) != content
        self._drawn[part] = content
        return changed

    def _px(self, length: float) -> int:
        return max(round(length * self._layout.scale), 1)

    def _actions(self, story: Story) -> list[str]:
        """All the actions or, where there are too many to draw, the one played and then the likeliest."""
        actions, decision = list(self._cast.actions), story.decision
        if len(actions) <= len(self._layout.bars) or decision is None:
            return actions
        likely = decision.probabilities or {}
        return sorted(
            actions, key=lambda a: (a != decision.executed, a != decision.chosen, -round(likely.get(a, 0), 2))
        )

    def _draw_bar(
        self, box: Box, action: str, percent: int | None, label: str | None, chosen: bool, forced: bool
    ) -> None:
        canvas, radius, padding = self._canvas, self._px(5), self._px(8)
        fill(canvas, box, paint.CARD)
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
        if percent is not None and self._cast.header.agent.probabilities:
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


def _bar_content(action: str, story: Story) -> tuple[str, int | None, str | None, bool, bool]:
    """The action, its percentage, the label that the agent saw on it, and whether agent or code picked it."""
    decision = story.decision
    if decision is None:
        return action, None, None, False, False
    question = decision.request.questions.get(ACTION) if decision.request else None
    options = options_of(question) if question else {}
    label: str | None = shown_label(options[action]) if action in options else None
    if action not in options and action != decision.executed and (options or decision.by == "filter"):
        label = "removed"
    probability = (decision.probabilities or {}).get(action)
    chosen = action == (decision.executed if decision.by == "human" else decision.chosen)
    forced = decision.overridden and action == decision.executed
    return action, None if probability is None else round(probability * 100), label, chosen, forced
