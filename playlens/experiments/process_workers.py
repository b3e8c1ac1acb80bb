"""Workers in local processes."""

import multiprocessing
import os
import signal
import threading
from collections.abc import Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor, as_completed
from concurrent.futures.process import BrokenProcessPool
from contextlib import contextmanager
from typing import Any

from playlens.errors import PlaylensError
from playlens.experiments.jobs import Job, Workers, do_elsewhere, packed, result_of
from playlens.experiments.worker import Worker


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
def in_processes(worker: Worker, workers: int) -> Iterator[Workers]:
    sent = packed(worker)
    threads = max((os.cpu_count() or 1) // workers, 1)
    others = set(multiprocessing.active_children())
    pool = ProcessPoolExecutor(workers, multiprocessing.get_context("spawn"), _start_worker, (threads,))

    def run(jobs: Sequence[Job]) -> Iterator[tuple[Job, Any]]:
        try:
            futures = {pool.submit(do_elsewhere, sent, job): job for job in jobs}
            for future in as_completed(futures):
                yield futures.pop(future), result_of(future.result())
        except BrokenProcessPool:
            raise PlaylensError(
                "a worker died, perhaps for lack of memory. Run again to resume, with fewer --workers."
            ) from None

    try:
        yield run
    except BaseException:
        # Waiting for the blocks in hand could take minutes, and a resumed run plays them again.
        for process in set(multiprocessing.active_children()) - others:
            process.kill()
        raise
    finally:
        pool.shutdown(cancel_futures=True)
