"""How set-ups and results are put into words on screen."""

from collections.abc import Sequence

from playlens.episodes.assists import ON
from playlens.episodes.decision import Decision

ENDINGS = {"died": "died", "won": "won", "timeout": "time up", "limit": "survived", "quit": "stopped", "error": "error"}


def assist_label(assist: Sequence[str]) -> str:
    if not assist:
        return "assist off"
    return ("assist on: " if tuple(assist) == ON else "assist: ") + "+".join(assist)


def clock_label(clock: str) -> str:
    return f"{clock} clock" if clock in ("paused", "live") else f"{clock.removesuffix('ms')} ms delay"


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
