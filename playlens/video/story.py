"""What the decisions up to some frame add up to."""

from typing import NamedTuple

from playlens.episodes.conditions import Conditions
from playlens.episodes.decision import Decision
from playlens.replays.phases import Phases, phases_after

# Late answers that are closer than this share a mark on the timeline.
MARK_APART_FRAMES = 20


class Story(NamedTuple):
    phases: Phases
    decision: Decision | None = None
    overrides: int = 0
    last_override: Decision | None = None
    late: int = 0
    last_late: Decision | None = None
    late_marks: tuple[int, ...] = ()
    paused_ms: float = 0
    errors: int = 0

    @property
    def conditions(self) -> Conditions:
        return self.phases[-1].conditions

    def after(self, decision: Decision) -> "Story":
        late, marks = decision.frames_late > 0, self.late_marks
        if late and (not marks or decision.acted - marks[-1] >= MARK_APART_FRAMES):
            marks = (*marks, decision.acted)
        return Story(
            phases_after(self.phases, decision),
            decision,
            self.overrides + decision.overridden,
            decision if decision.overridden else self.last_override,
            self.late + late,
            decision if late else self.last_late,
            marks,
            self.paused_ms + (decision.paused_ms or 0),
            self.errors + (decision.error is not None),
        )
