"""A limit on the requests that one run sends to servers."""

import threading
from contextvars import ContextVar
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated

from playlens.errors import PlaylensError
from playlens.options import Given, Option, parse_options


class AllowanceSpent(PlaylensError):
    pass


class Allowance:
    def __init__(self, requests: int) -> None:
        self._requests = self._left = requests
        self._lock = threading.Lock()

    def take(self) -> None:
        with self._lock:
            if not self._left:
                raise AllowanceSpent(f"stopped at --max-requests {self._requests}.")
            self._left -= 1


@dataclass(frozen=True)
class Spending:
    max_requests: Annotated[
        int | None,
        Option("N", "Stop after this many requests to servers. Run again, it goes on.", int, within=(1, 10**9)),
    ] = None

    @classmethod
    def parse(cls, given: Given) -> "Spending":
        return cls(**parse_options(cls, given))

    @cached_property
    def allowance(self) -> Allowance | None:
        """One for all the runners that are given this."""
        return Allowance(self.max_requests) if self.max_requests else None


allowance: ContextVar[Allowance | None] = ContextVar("allowance", default=None)
