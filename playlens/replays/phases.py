"""The stretches of a run between switches. What is said of a run's help and clock comes from these."""

from collections import Counter
from collections.abc import Callable, Sequence
from typing import NamedTuple, TypeVar

from playlens.episodes.assists import ON, Assist, parse_assist
from playlens.episodes.conditions import Conditions
from playlens.episodes.decision import Decision
from playlens.views.view import PROSE, view_of

T = TypeVar("T")


class Phase(NamedTuple):
    #: Where the first decision under these conditions acted.
    start: int
    conditions: Conditions


Phases = tuple[Phase, ...]


def phases_after(phases: Phases, decision: Decision) -> Phases:
    if decision.assist is None and not (decision.clock or decision.speed or decision.view):
        return phases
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


def assist_label(assist: Sequence[str]) -> str:
    if not assist:
        return "assist off"
    return ("assist on: " if tuple(assist) == ON else "assist: ") + "+".join(assist)


def clock_label(clock: str) -> str:
    return f"{clock} clock" if clock in ("paused", "live") else f"{clock.removesuffix('ms')} ms delay"


def speed_label(speed: float) -> str:
    return "" if speed == 1 else f"game {'slowed' if speed < 1 else 'sped up'} to {speed:g}×"


def labels_over(phases: Phases, frames: int, label: Callable[[Conditions], str]) -> list[str]:
    """Each label that held, with its share of the run if that is not all of it."""
    found = shares(phases, frames, label)
    return [text + f" for {_share(share)}" * (len(found) > 1) for text, share in found.items() if text]


def assist_over(phases: Phases, frames: int, label: Callable[[Sequence[str]], str] | None = None) -> str:
    """The help in a whole run. `label` puts switches into other words than their names."""
    by_assist = shares(phases, frames, lambda conditions: conditions.assist)
    if len(by_assist) == 1:
        return (label or assist_label)(phases[0].conditions.assist)
    helped = f"on for {_share(1 - by_assist[()])} of the run" if () in by_assist else "always on"
    return f"assist switched: {helped} ({(label or '+'.join)(all_switches(phases))})"


def clock_over(phases: Phases, frames: int) -> str:
    """The clock and the speed in a whole run."""
    clocks = labels_over(phases, frames, lambda conditions: clock_label(conditions.clock))
    return ", ".join(clocks + labels_over(phases, frames, lambda conditions: speed_label(conditions.speed)))


def view_label(view: str, history: int = 0) -> str:
    """Empty for the default."""
    named = "" if view == PROSE else f"own view (code): {view}" if view_of(view).own else f"view: {view}"
    return ", ".join(filter(None, [named, f"history {history}" * bool(history)]))


def view_over(phases: Phases, frames: int, history: int) -> str:
    """The views in a whole run."""
    parts = labels_over(phases, frames, lambda conditions: view_label(conditions.view))
    return ", ".join(filter(None, [*parts, view_label(PROSE, history)]))


def _share(share: float) -> str:
    """Never rounded to nothing or to everything."""
    return f"{min(max(share, 0.01), 0.99):.0%}"
