"""Where an audit's units are played: in this process, in local processes, or on a Ray cluster."""

import logging
import multiprocessing
import os
import signal
import threading
import traceback
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor, as_completed
from concurrent.futures.process import BrokenProcessPool
from contextlib import closing, contextmanager
from functools import lru_cache
from typing import Any
from unittest import mock

import cloudpickle

from playlens.audits.units import Player
from playlens.errors import InputError, PlaylensError, UserCodeError, summarise

#: A method of Player, and its arguments.
Job = tuple[Any, ...]
#: Does jobs, and yields their results as they finish.
Crew = Callable[[Sequence[Job]], Iterator[Any]]

LOCAL_RAY = "local"
RAY_RETRIES = 5


@contextmanager
def crew(player: Player, workers: int | None, ray_address: str | None, wants_gpu: bool) -> Iterator[Crew]:
    if ray_address:
        with _on_ray(_packed(player), ray_address, workers, wants_gpu) as run:
            yield run
    elif workers and workers > 1:
        with _in_processes(_packed(player), workers) as run:
            yield run
    else:
        with closing(player):
            yield lambda jobs: (getattr(player, name)(*arguments) for name, *arguments in jobs)


def _packed(player: Player) -> bytes:
    try:
        return cloudpickle.dumps(player)
    except Exception as error:
        raise InputError(f"this agent cannot be sent to workers ({summarise(error)}). Give its spec instead.") from None


@lru_cache(maxsize=1)
def _unpacked(packed: bytes) -> Player:
    return cloudpickle.loads(packed)


class _Failure(Exception):
    """Carries a user's traceback from a worker, as text."""


def _do(packed: bytes, job: Job) -> Any:
    """Our own errors come back as values, since Ray would wrap them and the cause would not survive pickling."""
    name, *arguments = job
    try:
        return getattr(_unpacked(packed), name)(*arguments)
    except PlaylensError as error:
        return error, "".join(traceback.format_exception(error.__cause__)) if isinstance(error, UserCodeError) else None


def _result(value: Any) -> Any:
    if isinstance(value, tuple):
        error, trace = value
        raise error from _Failure(f"in a worker:\n{trace}") if trace else None
    return value


def _start_worker(threads: int) -> None:
    os.environ.setdefault("OMP_NUM_THREADS", str(threads))
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    parent = multiprocessing.parent_process()

    def leave_with_parent() -> None:
        assert parent is not None
        parent.join()
        os._exit(1)

    threading.Thread(target=leave_with_parent, daemon=True).start()


@contextmanager
def _in_processes(packed: bytes, workers: int) -> Iterator[Crew]:
    threads = max((os.cpu_count() or 1) // workers, 1)
    others = set(multiprocessing.active_children())
    pool = ProcessPoolExecutor(workers, multiprocessing.get_context("spawn"), _start_worker, (threads,))

    def run(jobs: Sequence[Job]) -> Iterator[Any]:
        try:
            for future in as_completed(pool.submit(_do, packed, job) for job in jobs):
                yield _result(future.result())
        except BrokenProcessPool:
            raise PlaylensError(
                "a worker died, perhaps for lack of memory. Run again to resume, with fewer --workers."
            ) from None

    try:
        yield run
    except BaseException:
        # Waiting for the units in hand could take minutes, and a resumed run plays them again.
        for worker in set(multiprocessing.active_children()) - others:
            worker.kill()
        raise
    finally:
        pool.shutdown(cancel_futures=True)


def _join_ray(ray: Any, address: str, workers: int | None) -> None:
    quiet = {"log_to_driver": False, "logging_level": logging.ERROR}
    try:
        if address != LOCAL_RAY:
            ray.init(address, **quiet)
            return
        # Even with the dashboard and usage reports off, this server asks cloud metadata addresses where it runs.
        with mock.patch("ray._private.node.Node.start_api_server", lambda node, **_: setattr(node, "_webui_url", "")):
            ray.init(address, num_cpus=workers, include_dashboard=False, **quiet)
    except Exception as error:
        raise PlaylensError(f"cannot reach Ray at {address} ({summarise(error)}). Check the address.") from None


@contextmanager
def _on_ray(packed: bytes, address: str, workers: int | None, wants_gpu: bool) -> Iterator[Crew]:
    os.environ.setdefault("RAY_USAGE_STATS_ENABLED", "0")
    if address == LOCAL_RAY:
        # Despite its name, this keeps Ray on the loopback interface on every system.
        os.environ.setdefault("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER", "0")
    try:
        import ray
    except ImportError:
        raise InputError("--ray needs Ray. Install playlens with its ray extra: pip install '.[ray]'") from None
    if ours := not ray.is_initialized():
        _join_ray(ray, address, workers)
    gpus = int(wants_gpu and ray.cluster_resources().get("GPU", 0) >= 1)
    # max_calls=0 keeps a GPU worker, and so its model, alive between tasks.
    remote = ray.remote(num_cpus=1, num_gpus=gpus, max_retries=RAY_RETRIES, max_calls=0)(_do)

    def run(jobs: Sequence[Job]) -> Iterator[Any]:
        pending = [remote.remote(packed, job) for job in jobs]
        try:
            while pending:
                (finished,), pending = ray.wait(pending)
                yield _result(ray.get(finished))
        except ray.exceptions.RayError as error:
            raise PlaylensError(f"Ray gave up on a task ({summarise(error)}). Run again to resume.") from None

    try:
        yield run
    finally:
        if ours:
            ray.shutdown()
