"""Which jobs are done in this process, and which by workers."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing
from dataclasses import replace
from pathlib import Path
from typing import Any

from playlens.agents.hardware import Hardware
from playlens.agents.kinds import is_paced, place_of, public_spec
from playlens.experiments.jobs import Job, Workers, do
from playlens.experiments.parallelism import Parallelism
from playlens.experiments.series import Series
from playlens.experiments.worker import Worker


class Dispatch:
    def __init__(
        self,
        stack: ExitStack,
        series: Sequence[Series],
        folder: Path,
        hardware: Hardware,
        parallelism: Parallelism,
        capped: bool,
    ) -> None:
        self._workers, ray = parallelism.workers or 1, parallelism.ray

        def stays(one: Series) -> bool:
            """A pace or a cap on requests can only be kept in one process, and a journal needs this disk."""
            if one.remote and (ray or capped or not isinstance(one.agent, str) or is_paced(one.agent)):
                return True
            return not ray and self._workers == 1

        self.is_here = [stays(one) for one in series]
        self.here = stack.enter_context(closing(Worker(series, hardware, folder)))
        self._elsewhere: Workers | None = None
        if not all(self.is_here):
            # Workers are not sent the secrets of an agent that they do not play.
            sent = [
                replace(s, agent=public_spec(s.agent)) if h else s for s, h in zip(series, self.is_here, strict=True)
            ]
            worker = Worker(sent, hardware, None if ray else folder)
            if ray:
                from playlens.experiments.ray_workers import on_ray

                wants_gpu = hardware.device != "cpu" and any(place_of(one.agent) == "local" for one in series)
                self._elsewhere = stack.enter_context(on_ray(worker, ray, parallelism.workers, wants_gpu))
            else:
                from playlens.experiments.process_workers import in_processes

                self._elsewhere = stack.enter_context(in_processes(worker, self._workers))

    def at_once(self, index: int) -> int:
        return 1 if self.is_here[index] else self._workers

    def run(self, jobs: Sequence[Job]) -> Iterator[tuple[Job, Any]]:
        yield from ((job, do(self.here, job)) for job in jobs if self.is_here[job[1]])
        if self._elsewhere:
            yield from self._elsewhere([job for job in jobs if not self.is_here[job[1]]])
