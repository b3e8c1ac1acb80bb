"""Sending a worker's jobs to another process, and getting their results and errors back."""

import traceback
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import cloudpickle

from playlens.agents.spending import Usage
from playlens.errors import InputError, PlaylensError, UserCodeError, summarise
from playlens.runner.worker import Worker

#: A method of Worker, the index of a series, and any other arguments.
Job = tuple[Any, ...]
#: Does jobs, and yields each with its result as it finishes.
Workers = Callable[[Sequence[Job]], Iterator[tuple[Job, Any]]]
UNFINISHED = "unfinished_usage"


class _Failed(NamedTuple):
    error: PlaylensError
    users_traceback: str | None


class _InAWorker(Exception):
    """Carries a user's traceback from a worker, as text."""


def do(worker: Worker, job: Job) -> Any:
    name, *arguments = job
    return getattr(worker, name)(*arguments)


def packed(worker: Worker) -> bytes:
    try:
        return cloudpickle.dumps(worker)
    except Exception as error:
        raise InputError(f"this agent cannot be sent to workers ({summarise(error)}). Give its spec instead.") from None


def do_elsewhere(worker: bytes, job: Job) -> Any:
    """Our own errors come back as values, since Ray would wrap them and the cause would not survive pickling."""
    try:
        return do(_unpacked(worker), job)
    except PlaylensError as error:
        users = isinstance(error, UserCodeError)
        vars(error)[UNFINISHED] = (job[1], _unpacked(worker).take_usage(job[1]))
        return _Failed(error, "".join(traceback.format_exception(error.__cause__)) if users else None)


def unfinished_usage(error: BaseException) -> tuple[int, Usage] | None:
    """Return the series of a job that failed elsewhere, and what its agent had used."""
    return vars(error).get(UNFINISHED)


def result_of(value: Any) -> Any:
    if isinstance(value, _Failed):
        raise value.error from _InAWorker(f"in a worker:\n{value.users_traceback}") if value.users_traceback else None
    return value


@lru_cache(maxsize=1)
def _unpacked(worker: bytes) -> Worker:
    return cloudpickle.loads(worker)
