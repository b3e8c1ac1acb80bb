"""The ways in which a request to a server fails, told apart by what may help."""

import math
import time
from collections.abc import Mapping
from contextlib import suppress
from email.utils import parsedate_to_datetime
from enum import Enum, auto


class Fault(Enum):
    #: The request is at fault, or the key, the address or the account.
    REFUSED = auto()
    HOPELESS = auto()
    #: Time may help.
    RATE_LIMIT = auto()
    OUTAGE = auto()
    #: Asking again may help. An unclear reply is well formed, but its text names no one option.
    MALFORMED = auto()
    UNCLEAR = auto()


class Failure(Exception):
    def __init__(self, fault: Fault, reason: str, status: int | None = None, wait_s: float | None = None) -> None:
        super().__init__(reason)
        self.fault, self.status, self.wait_s = fault, status, wait_s


def http_failure(status: int, headers: Mapping[str, str], reason: str) -> Failure:
    wait_s = _retry_after_s(headers)
    if status < 300:
        fault = Fault.MALFORMED
    elif "insufficient_quota" in reason:
        fault = Fault.HOPELESS
    elif status == 429 or (status in (503, 529) and wait_s is not None):
        fault = Fault.RATE_LIMIT
    elif status in (408, 409, 425) or (status >= 500 and status != 501):
        fault = Fault.OUTAGE
    else:
        fault = Fault.REFUSED if status == 422 else Fault.HOPELESS
    return Failure(fault, reason, status, wait_s)


def _retry_after_s(headers: Mapping[str, str]) -> float | None:
    for name, per_second in (("retry-after-ms", 1000), ("retry-after", 1)):
        with suppress(KeyError, ValueError):
            if 0 <= (seconds := float(headers[name]) / per_second) < math.inf:
                return seconds
    with suppress(KeyError, ValueError, TypeError, OverflowError):
        return max(parsedate_to_datetime(headers["retry-after"]).timestamp() - time.time(), 0)
    return None
