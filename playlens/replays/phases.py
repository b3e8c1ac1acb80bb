"""The stretches of a run between switches. What is said of a run's help and clock comes from these."""

from collections import Counter
from collections.abc import Callable, Sequence
from typing import NamedTuple, TypeVar

from playlens.episodes.assists import ON, Assists, parse_assist
from playlens.episodes.decision import Decision, Switches
from playlens.formatting import listed
from playlens.views.view import PROSE, view_of
from playlens.views.words import Words

T = TypeVar("T")


class Phase(NamedTuple):
    #: Where the first decision under these switches acted.
    start: int
    switches: Switches


Phases = tuple[Phase, ...]


def phases_after(phases: Phases, decision: Decision) -> Phases:
    if not decision.switched:
        return phases
    switches = phases[-1].switches.after(decision)
    if switches == phases[-1].switches:
        return phases
    # Switches under which nothing was decided were never in force, whatever the header says.
    return (Phase(0, switches),) if decision.frame == 0 else (*phases, Phase(decision.acted, switches))


def shares(phases: Sequence[Phase], frames: int, of: Callable[[Switches], T]) -> dict[T, float]:
    """Return the share of a run of `frames` that went by under each value."""
    lengths: Counter[T] = Counter()
    for phase, end in zip(phases, [*(phase.start for phase in phases[1:]), frames], strict=True):
        lengths[of(phase.switches)] += max(end - phase.start, 1)
    return {value: length / lengths.total() for value, length in lengths.items()}


def all_assists(phases: Sequence[Phase]) -> Assists:
    """Return every assist that was on at any time."""
    return parse_assist(switch for phase in phases for switch in phase.switches.assist)


def assist_label(assist: Sequence[str]) -> str:
    if not assist:
        return "assist off"
    return ("assist on: " if tuple(assist) == ON else "assist: ") + "+".join(assist)


def clock_label(clock: str) -> str:
    return f"{clock} clock" if clock in ("paused", "live") else f"{clock.removesuffix('ms')} ms delay"


def speed_label(speed: float) -> str:
    return "" if speed == 1 else f"game {'slowed' if speed < 1 else 'sped up'} to {speed:g}×"


def labels_over(phases: Phases, frames: int, label: Callable[[Switches], str]) -> list[str]:
    """Return each label that held, with its share of the run if that is not all of it."""
    found = shares(phases, frames, label)
    return [f"{text} for {_share(share)}" if len(found) > 1 else text for text, share in found.items() if text]


def assist_over(phases: Phases, frames: int, label: Callable[[Sequence[str]], str] | None = None) -> str:
    """Describe the help in a whole run. `label` puts switches into other words than their names."""
    by_assist = shares(phases, frames, lambda switches: switches.assist)
    if len(by_assist) == 1:
        return (label or assist_label)(phases[0].switches.assist)
    helped = f"on for {_share(1 - by_assist[()])} of the run" if () in by_assist else "always on"
    return f"assist switched: {helped} ({(label or '+'.join)(all_assists(phases))})"


def clock_over(phases: Phases, frames: int) -> str:
    """Describe the clock and the speed in a whole run."""
    clocks = labels_over(phases, frames, lambda switches: clock_label(switches.clock))
    return ", ".join(clocks + labels_over(phases, frames, lambda switches: speed_label(switches.speed)))


def view_label(view: str, history: int = 0) -> str:
    """Name a view and its history. The default gets no label."""
    named = "" if view == PROSE else f"own view (code): {view}" if view_of(view).own else f"view: {view}"
    return ", ".join(filter(None, [named, f"history {history}" if history else ""]))


def view_over(phases: Phases, frames: int, history: int) -> str:
    """Describe the views and the typed words in a whole run."""
    parts = labels_over(phases, frames, lambda switches: view_label(switches.view))
    parts += labels_over(phases, frames, lambda switches: words_label(switches.words))
    return ", ".join(filter(None, [*parts, view_label(PROSE, history)]))


def words_label(words: Words) -> str:
    return f"typed words: {listed(words.parts)}" if words else ""


def _share(share: float) -> str:
    """A share is never rounded to nothing or to everything."""
    return f"{min(max(share, 0.01), 0.99):.0%}"
