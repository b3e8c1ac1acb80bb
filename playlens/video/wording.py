"""How set-ups and results are put into words on screen."""

from playlens.episodes.conditions import Conditions
from playlens.episodes.decision import Decision
from playlens.replays.phases import clock_label, speed_label

ENDINGS = {"timeout": "time up", "limit": "survived", "quit": "stopped"}


def switch_label(before: Conditions, after: Conditions) -> str:
    changes = []
    if after.assist != before.assist:
        changes.append(f"ASSIST ON · {'+'.join(after.assist)}" if after.assist else "ASSIST OFF")
    if after.clock != before.clock:
        changes.append(clock_label(after.clock).upper())
    if after.speed != before.speed:
        changes.append((speed_label(after.speed) or "game at full speed").upper())
    if after.view != before.view:
        changes.append(f"VIEW · {after.view}")
    return " · ".join(changes)


def pauses(paused_ms: float) -> str:
    return f"stood still for {paused_ms / 1000:.1f} s" if paused_ms >= 100 else ""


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
