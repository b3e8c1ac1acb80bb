"""What a page's timeline marks in a replay."""

from collections.abc import Iterable
from itertools import pairwise

from playlens.drawing import wording
from playlens.episodes.decision import Decision
from playlens.replays.death import Death
from playlens.replays.phases import Phases
from playlens.reports.cards import Data


def events_of(decisions: Iterable[Decision], phases: Phases, death: Death | None) -> list[Data]:
    found = [(b.start, "toggle", wording.switch_words(a.switches, b.switches)) for a, b in pairwise(phases)]
    for decision in decisions:
        if decision.overridden:
            found.append((decision.acted, "override", "code took over"))
        if decision.error or decision.frames_late > 0:
            found.append((decision.acted, "late", "failed answer" if decision.error else "late answer"))
    if death and death.cause:
        found.append((death.frames, "death", wording.death_words(death)))
        if death.saving and death.acted is not None:
            found.append((death.acted, "chance", "last chance"))
    return [{"frame": frame, "kind": kind, "text": text} for frame, kind, text in sorted(found)]


def stretches_of(phases: Phases, frames: int) -> list[tuple[int, int, bool]]:
    """Return the first and last frame of each stretch between switches, and whether code helped in it."""
    ends = [*(phase.start for phase in phases[1:]), frames]
    return [(phase.start, end, phase.switches.helped) for phase, end in zip(phases, ends, strict=True)]
