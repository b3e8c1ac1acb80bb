"""The stretches of a run between switches. What is said of a run's help and clock comes from these."""

from collections import Counter
from collections.abc import Callable, Sequence
from typing import NamedTuple, TypeVar

from playlens.episodes.assists import Assist, parse_assist
from playlens.episodes.decision import Decision
from playlens.episodes.episode import Conditions

T = TypeVar("T")


class Phase(NamedTuple):
    #: Where the first decision under these conditions acted.
    start: int
    conditions: Conditions


Phases = tuple[Phase, ...]


def phases_after(phases: Phases, decision: Decision) -> Phases:
    conditions = phases[-1].conditions.after(decision)
    if conditions == phases[-1].conditions:
        return phases
    # Conditions under which nothing was decided were never in force, whatever the header says.
    return (Phase(0, conditions),) if decision.frame == 0 else (*phases, Phase(decision.acted, conditions))


def shares(phases: Sequence[Phase], frames: int, of: Callable[[Conditions], T]) -> dict[T, float]:
    """The share of a run of `frames` that went by under each value."""
    lengths: Counter[T] = Counter()
    for phase, end in zip(phases, [*(phase.start for phase in phases[1:]), frames], strict=True):
        lengths[of(phase.conditions)] += max(end - phase.start, 1)
    return {value: length / lengths.total() for value, length in lengths.items()}


def all_switches(phases: Sequence[Phase]) -> Assist:
    """Every assist that was on at any time."""
    return parse_assist(switch for phase in phases for switch in phase.conditions.assist)
