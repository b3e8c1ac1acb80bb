"""Spacing one agent's requests in time."""

import math
import threading
from time import monotonic


class Pacer:
    def __init__(self, per_minute: float | None) -> None:
        self._gap_s = 60 / per_minute if per_minute else 0
        self._next = -math.inf
        self._lock = threading.Lock()

    def claim(self) -> float:
        """0 if a request may go now, which takes the turn. Otherwise the seconds to wait before claiming again."""
        with self._lock:
            now = monotonic()
            if now < self._next:
                return self._next - now
            self._next = now + self._gap_s
            return 0

    def hold(self, seconds: float) -> None:
        """A rate limit is on the account, so every request waits it out."""
        with self._lock:
            self._next = max(self._next, monotonic() + seconds)
