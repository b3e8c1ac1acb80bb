"""How set-ups and results are put into words on screen."""

from collections.abc import Sequence

from playlens.episodes.assists import ON
from playlens.episodes.decision import Decision
from playlens.episodes.episode import Conditions
from playlens.replays.phases import Phases, all_switches, shares

ENDINGS = {"died": "died", "won": "won", "timeout": "time up", "limit": "survived", "quit": "stopped", "error": "error"}


def assist_label(assist: Sequence[str]) -> str:
    if not assist:
        return "assist off"
    return ("assist on: " if tuple(assist) == ON else "assist: ") + "+".join(assist)


def clock_label(clock: str) -> str:
    return f"{clock} clock" if clock in ("paused", "live") else f"{clock.removesuffix('ms')} ms delay"


def speed_label(speed: float) -> str:
    return "" if speed == 1 else f"game {'slowed' if speed < 1 else 'sped up'} to {speed:g}×"


def assist_over(phases: Phases, frames: int) -> str:
    """The help in a whole run."""
    by_assist = shares(phases, frames, lambda conditions: conditions.assist)
    if len(by_assist) == 1:
        return assist_label(phases[0].conditions.assist)
    helped = f"on for {_share(1 - by_assist[()])} of the run" if () in by_assist else "always on"
    return f"assist switched: {helped} ({'+'.join(all_switches(phases))})"


def clock_over(phases: Phases, frames: int) -> str:
    """The clock and the speed in a whole run."""
    parts = []
    for labels in (
        shares(phases, frames, lambda conditions: clock_label(conditions.clock)),
        shares(phases, frames, lambda conditions: speed_label(conditions.speed)),
    ):
        parts += [label + f" for {_share(share)}" * (len(labels) > 1) for label, share in labels.items() if label]
    return ", ".join(parts)


def switch_label(before: Conditions, after: Conditions) -> str:
    changes = []
    if after.assist != before.assist:
        changes.append(f"ASSIST ON · {'+'.join(after.assist)}" if after.assist else "ASSIST OFF")
    if after.clock != before.clock:
        changes.append(clock_label(after.clock).upper())
    if after.speed != before.speed:
        changes.append((speed_label(after.speed) or "game at full speed").upper())
    return " · ".join(changes)


def pauses(paused_ms: float) -> str:
    return f"stood still for {paused_ms / 1000:.1f} s" if paused_ms >= 100 else ""


def _share(share: float) -> str:
    """Never rounded to nothing or to everything."""
    return f"{min(max(share, 0.01), 0.99):.0%}"


def override_label(decision: Decision) -> str:
    if decision.chosen is None:
        return f"CODE CHOSE {decision.executed} · {decision.by}"
    return f"CODE OVERRODE {decision.chosen} → {decision.executed} · {decision.by}"


def number(score: float) -> str:
    return f"{score:,.0f}" if abs(score) >= 100 or score == int(score) else f"{score:.3g}"


def milliseconds(ms: float) -> str:
    return f"{ms:.0f} ms" if ms >= 10 else f"{ms:.1f} ms" if ms >= 0.1 else "<0.1 ms"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"
