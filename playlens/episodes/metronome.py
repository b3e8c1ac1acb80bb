"""Real time."""

import time

# After a longer stall the schedule restarts, rather than racing through frames that no agent could answer.
MAX_CATCH_UP_S = 0.1


class Metronome:
    """Keeps a steady rate, without drift."""

    def __init__(self) -> None:
        self._next = time.perf_counter()

    def late_s(self) -> float:
        return time.perf_counter() - self._next

    def wait(self, period_s: float) -> None:
        self._next += period_s
        late_s = self.late_s()
        if late_s > MAX_CATCH_UP_S:
            self._next += late_s
        time.sleep(max(-late_s, 0))
