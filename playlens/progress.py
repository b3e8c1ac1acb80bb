"""Progress on stderr: a bar in a terminal, an occasional line in a log, nothing for library users."""

import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from datetime import timedelta

LOG_EVERY_S = 15

enabled: ContextVar[bool] = ContextVar("progress", default=False)
#: What the user typed, to tell them how to go on after a failure.
command: ContextVar[tuple[str, ...]] = ContextVar("command", default=())
# Python drops an exception that is raised inside a finaliser, so Ctrl-C is remembered here and raised again.
interrupted = threading.Event()


class Task:
    """Work of a known size. `note` is shown beside the count."""

    def __init__(self, total: float, done: float, show: Callable[["Task"], None]) -> None:
        self.total, self.done, self.note = total, done, ""
        self._show = show

    def advance(self, amount: float = 1) -> None:
        if interrupted.is_set():
            raise KeyboardInterrupt
        self.done += amount
        self._show(self)


@contextmanager
def track(label: str, total: float, done: float = 0) -> Iterator[Task]:
    """Show one task. Tasks started inside it stay silent."""
    if not enabled.get():
        yield Task(total, done, lambda task: None)
        return
    token = enabled.set(False)
    try:
        with (_bar if sys.stderr.isatty() else _lines)(label, total, done) as show:
            yield Task(total, done, show)
    finally:
        enabled.reset(token)


@contextmanager
def _bar(label: str, total: float, done: float) -> Iterator[Callable[[Task], None]]:
    from rich import progress
    from rich.console import Console

    columns = (
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.TaskProgressColumn(),
        progress.TimeRemainingColumn(),
        progress.TextColumn("left  {task.fields[note]}", markup=False),
    )
    with progress.Progress(*columns, console=Console(stderr=True), transient=True) as bar:
        key = bar.add_task(label, total=total, completed=round(done), note="")
        yield lambda task: bar.update(key, total=task.total, completed=task.done, note=task.note)


@contextmanager
def _lines(label: str, total: float, done: float) -> Iterator[Callable[[Task], None]]:
    started = shown = time.monotonic()

    def show(task: Task) -> None:
        nonlocal shown
        now = time.monotonic()
        if now - shown >= LOG_EVERY_S and task.done > done:
            shown = now
            left = timedelta(seconds=round((now - started) * max(task.total - task.done, 0) / (task.done - done)))
            print(f"{label}: {task.done / task.total:.0%}, {left} left  {task.note}".rstrip(), file=sys.stderr)

    yield show
