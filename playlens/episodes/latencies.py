"""An agent's recent latencies, and the lead that they call for."""

import math
import statistics
from collections import deque

RECENT = 60
PERCENTILE = 0.95
# For the next answer being slower than any so far, and for the wait until a frame begins.
MARGIN, MARGIN_S = 1.05, 0.004
# Two leads are fixed before any answer has come. This suits the reference model, and costs a quick one little.
FIRST_GUESS_S = 0.15


class Latencies:
    def __init__(self) -> None:
        self._recent_s: deque[float] = deque(maxlen=RECENT)

    def __len__(self) -> int:
        return len(self._recent_s)

    def add(self, seconds: float) -> None:
        self._recent_s.append(seconds)

    @property
    def median_s(self) -> float | None:
        return statistics.median_high(self._recent_s) if self._recent_s else None

    @property
    def high_s(self) -> float:
        """What nearly every answer comes within. The slowest is left out, so that one cold start does not set it."""
        ordered = sorted(self._recent_s) or [FIRST_GUESS_S]
        rank = min(math.ceil(PERCENTILE * len(ordered)), len(ordered) - 1)
        return (ordered[rank - 1] if rank else min(ordered[0], 2 * FIRST_GUESS_S)) * MARGIN + MARGIN_S

    def lead(self, frames_per_s: float) -> int:
        return math.ceil(self.high_s * frames_per_s)
