"""Whether a failed request is tried again, and after how long."""

from collections import Counter
from contextvars import ContextVar

from playlens.agents.remote.failure import Failure, Fault

#: Live play turns this off on its own threads.
retries_allowed: ContextVar[bool] = ContextVar("retries_allowed", default=True)

#: Long enough for a server to restart.
OUTAGE_WAITS_S = (0.1, 0.5, 1, 2, 4, 8, 15)
MOST_BAD_REPLIES = 8
# A server that has never answered is more likely mistyped than flaky.
MOST_TRIES_AT_FIRST = 3
MOST_RATE_LIMITS, RATE_LIMIT_PATIENCE_S = 200, 900
SHORTEST_WAIT_S, LONGEST_GUESS_S = 0.05, 30


class Tries:
    """The failures of one request."""

    def __init__(self) -> None:
        self.faults: Counter[Fault] = Counter()
        self._waited_s = 0.0

    def wait_after(self, failure: Failure, has_answered: bool) -> float | None:
        """The seconds before the next try, or None to give up."""
        self.faults[failure.fault] += 1
        count = self.faults[failure.fault]
        if failure.fault in (Fault.MALFORMED, Fault.UNCLEAR):
            return 0 if count < MOST_BAD_REPLIES else None
        if failure.fault is Fault.OUTAGE:
            waits = OUTAGE_WAITS_S if has_answered else OUTAGE_WAITS_S[: MOST_TRIES_AT_FIRST - 1]
            return waits[count - 1] if count <= len(waits) else None
        if failure.fault is Fault.RATE_LIMIT:
            guess = min(0.5 * 1.5 ** (count - 1), LONGEST_GUESS_S)
            wait_s = max(guess if failure.wait_s is None else failure.wait_s, SHORTEST_WAIT_S)
            self._waited_s += wait_s
            return wait_s if count < MOST_RATE_LIMITS and self._waited_s <= RATE_LIMIT_PATIENCE_S else None
        return None
