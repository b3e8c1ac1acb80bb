"""Progress on stderr: a bar in a terminal, an occasional line in a log, and nothing for library users."""

import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from tqdm import tqdm

LOG_EVERY_S = 15
BAR_EVERY_S = 0.1
BAR_FORMAT = "{desc} {bar} {percentage:3.0f}%, {remaining} left{postfix}"
LINE_FORMAT = "{desc}: {percentage:.0f}%, {remaining} left{postfix}"

enabled: ContextVar[bool] = ContextVar("progress", default=False)
#: What the user typed, to tell them how to go on after a failure.
command: ContextVar[tuple[str, ...]] = ContextVar("command", default=())
# tqdm's own lock is a system semaphore, which a killed run would leave behind with a warning.
tqdm.set_lock(threading.RLock())
# Python drops an exception that is raised inside a finaliser, so Ctrl-C is remembered here and raised again.
interrupted = threading.Event()


class Task:
    """Work of a known size. `note` is shown beside the count."""

    def __init__(self, total: float, done: float, meter: tqdm | None = None) -> None:
        self.total = total
        self.done = done
        self.note = ""
        self._meter = meter

    def advance(self, amount: float = 1, stored: bool = False) -> None:
        """Count some work as done. Work that an earlier run `stored` took no time, so it does not count as speed."""
        if interrupted.is_set():
            raise KeyboardInterrupt
        self.done += amount
        if self._meter is None:
            return
        if stored:
            self._meter.initial += amount
        self._meter.total = max(self.total, self.done)
        self._meter.set_postfix_str(self.note, refresh=False)
        self._meter.update(self.done - self._meter.n)


class _Lines(tqdm):
    """Prints whole lines, for a log, where a bar cannot be drawn over itself."""

    def display(self, msg: str | None = None, pos: int | None = None) -> bool:
        if msg is None and self.n > self.initial:
            print(self, file=sys.stderr)
        return False


@contextmanager
def track(label: str, total: float, done: float = 0) -> Iterator[Task]:
    """Show one task. Tasks started inside it stay silent."""
    if not enabled.get():
        yield Task(total, done)
        return
    # With no smoothing, the speed is that of all the work since `initial`.
    settings = {"desc": label, "total": total, "initial": done, "smoothing": 0, "miniters": 0, "leave": False}
    if sys.stderr.isatty():
        meter = tqdm(**settings, bar_format=BAR_FORMAT, mininterval=BAR_EVERY_S, dynamic_ncols=True)
    else:
        meter = _Lines(**settings, bar_format=LINE_FORMAT, mininterval=LOG_EVERY_S)
    token = enabled.set(False)
    try:
        with meter:
            yield Task(total, done, meter)
    finally:
        enabled.reset(token)


def say(line: str) -> None:
    """Print a line to stderr, above any bar that is showing."""
    if sys.stderr.isatty():
        tqdm.write(line, file=sys.stderr)
    else:
        print(line, file=sys.stderr)
