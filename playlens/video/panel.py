"""One panel: who is playing, the game, and what the agent answered."""

import re
from typing import Any

from playlens.games.contract import Picture
from playlens.protocol.labels import shown_label
from playlens.protocol.messages import ACTION, confidence, options_of
from playlens.replays.phases import assist_label, clock_label, speed_label, view_label
from playlens.video import paint, wording
from playlens.video.fonts import text_width
from playlens.video.layout import PanelLayout
from playlens.video.paint import Box, fill, pill, write
from playlens.video.playback import Cast, Moment
from playlens.video.screen import draw_screen
from playlens.video.story import Story
from playlens.video.strip import draw_strip
from playlens.views.view import view_of

_WIDEST = re.compile(r"\d{1,3}")


class Panel:
    """Draws onto the same canvas each time, and redraws only the parts that changed."""

    def __init__(self, canvas: Picture, layout: PanelLayout, cast: Cast) -> None:
        self._canvas, self._layout, self._cast = canvas, layout, cast
        self._drawn: dict[str, Any] = {}
        self._small, self._normal, self._large = (self._px(size) for size in (16, 17, 24))
        fill(canvas, layout.card, paint.CARD, self._px(12))

    def draw(self, moment: Moment) -> None:
        story, header = moment.story, self._layout.header
        if self._changed("screen", moment.frame, moment.end, story.decision, moment.ghosts):
            draw_screen(self._layout.picture.of(self._canvas), moment, self._cast, self._layout.scale)
            draw_strip(self._canvas, self._layout.strip, moment, self._cast.fps)
        if self._changed("name", moment.score):
            self._draw_name(header._replace(height=header.height // 2), moment)
        if self._changed("badges", story.conditions):
            self._draw_badges(Box(header.x, header.middle, header.width, header.height // 2), story)
        for index, (box, action) in enumerate(zip(self._layout.bars, self._actions(story), strict=False)):
            if self._changed(f"bar {index}", *(bar := _bar_content(action, story))):
                self._draw_bar(box, *bar)
        if self._changed("stats", *(stats := self._stats(moment))):
            self._draw_stats(stats)

    def _changed(self, part: str, *content: Any) -> bool:
        changed = self._drawn.get(part) != content
        self._drawn[part] = content
        return changed

    def _px(self, length: float) -> int:
        return max(round(length * self._layout.scale), 1)

    def _draw_name(self, box: Box, moment: Moment) -> None:
        canvas, cast, gap = self._canvas, self._cast, self._px(9)
        agent, y = cast.header.agent, box.middle - self._px(2)
        fill(canvas, box._replace(y=box.y - self._px(3), height=box.height + self._px(3)), paint.CARD)
        right = box.right - write(
            canvas, wording.number(moment.score), box.right, y, self._large, bold=True, align="right"
        )
        # The label keeps still while the digits beside it change width.
        right = min(right, box.right - self._px(15) * len(wording.number(moment.score))) - gap
        right -= write(canvas, cast.score_name, right, y + self._px(2), self._small, paint.MUTED, align="right") + gap
        notes = [agent.name] * bool(cast.name)
        if cast.header.game in agent.trained_on:
            notes.append("trained on this game")
        elif agent.spec == "parrot":
            notes.append("reads only the labels")
        note = " · ".join(notes)
        room = max(right - box.x - text_width(note, self._small) - gap, (right - box.x) // 3)
        x = box.x + write(canvas, cast.name or agent.name, box.x, y, self._large, bold=True, room=room) + gap
        write(canvas, note, x, y + self._px(2), self._small, paint.MUTED, room=right - x)

    def _draw_badges(self, box: Box, story: Story) -> None:
        fill(self._canvas, box, paint.CARD)
        assist, clock, speed, view = story.conditions
        others = [switch for switch in assist if switch != "forecast"]
        badges = []
        if others or not assist:
            badges.append((assist_label(others), paint.CODE if assist else paint.MODEL, paint.INK))
        if "forecast" in assist:
            badges.append(("forecast" if others else "assist: forecast", paint.CODE, paint.INK))
        if told := view_label(view, self._cast.header.history):
            badges.append((told, paint.CODE if view_of(view).own else paint.CONTROL, paint.INK))
        if control := self._cast.header.control:
            badges.append(("control: " + "+".join(control), paint.CONTROL, paint.INK))
        badges.append((clock_label(clock), paint.TRACK, paint.MUTED))
        if speed != 1:
            badges.append((speed_label(speed), paint.CONTROL, paint.INK))
        # Every kind of help must show, so the text shrinks rather than being cut.
        size, gap = self._small, self._px(6)
        while size > 6 and sum(paint.pill_width(text, size) + gap for text, _, _ in badges) - gap > box.width:
            size -= 1
        x = box.x
        for text, colour, ink in badges:
            x += pill(self._canvas, text, x, box.middle, size, colour, ink, box.right - x) + gap

    def _actions(self, story: Story) -> list[str]:
        """All the actions or, where there are too many to draw, the likeliest."""
        actions, decision = list(self._cast.actions), story.decision
        if len(actions) <= len(self._layout.bars) or decision is None:
            return actions
        probabilities = decision.probabilities or {}
        return sorted(actions, key=lambda action: (action != decision.executed, -probabilities.get(action, 0)))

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
        write(canvas, action, x, box.middle, self._normal, colour, bold=chosen or forced, room=right - x)

    def _stats(self, moment: Moment) -> list[tuple[str, paint.Colour]]:
        story, decision = moment.story, moment.story.decision
        stats = [(wording.counted(story.overrides, "override"), paint.CODE if story.overrides else paint.MUTED)]
        if story.errors:
            stats.append((wording.counted(story.errors, "error"), paint.ALARM))
        if story.late:
            stats.append((f"{story.late:,} late", paint.ALARM))
        if decision and decision.truncated:
            stats.append(("request cut", paint.ALARM))
        if not self._cast.header.agent.probabilities or (decision and decision.parsed):
            stats.append(("no probabilities", paint.MUTED))
        elif decision and decision.probabilities:
            stats.append((f"confidence {confidence(decision.probabilities):.0%}", paint.MUTED))
        if moment.latency_ms is not None:
            stats.append((f"latency {wording.milliseconds(moment.latency_ms)}", paint.MUTED))
        if decision and decision.request and story.conditions.clock != "paused":
            stats.append((f"age {(moment.frame - decision.frame) * 1000 / self._cast.fps:.0f} ms", paint.MUTED))
        return stats

    def _draw_stats(self, stats: list[tuple[str, paint.Colour]]) -> None:
        box = self._layout.stats
        fill(self._canvas, box._replace(height=box.height + self._px(2)), paint.CARD)
        lines = 2 if box.height > self._px(36) else 1
        columns = max((len(stats) + 1) // 2, 2) if lines == 2 else max(len(stats), 3)
        size, gap = self._small, self._px(10)
        rows = [stats[:columns], stats[columns:]][:lines]

        def widths(row: list[tuple[str, paint.Colour]]) -> list[int]:
            # Measured with the widest digits, so that nothing jitters.
            return [text_width(_WIDEST.sub("00", text), size) + text_width("0", size) + gap for text, _ in row]

        while size > 6 and any(sum(widths(row)) - gap > box.width for row in rows):
            size -= 1
        for line, row in enumerate(rows):
            x, y = box.x, box.y + box.height * (2 * line + 1) // (2 * lines) + self._px(1)
            for (text, colour), width in zip(row, widths(row), strict=True):
                write(self._canvas, text, x, y, size, colour, room=box.right - x)
                x += width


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
