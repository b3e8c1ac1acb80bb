"""The one way to play many episodes: agents × setups × seeds, in blocks, here or on workers."""

import logging
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing
from dataclasses import replace
from pathlib import Path
from typing import Any

from playlens import progress
from playlens.agents.contract import AgentInfo
from playlens.agents.hardware import Hardware
from playlens.agents.kinds import place_of
from playlens.agents.loading import Usage
from playlens.episodes.batch import blocks
from playlens.episodes.clock import LIVE
from playlens.episodes.seeds import warn_of_training_seeds
from playlens.errors import PlaylensError
from playlens.experiments.jobs import Job, Workers, do
from playlens.experiments.latency_advice import latency_advice
from playlens.experiments.ledger import Ledger
from playlens.experiments.parallelism import Parallelism
from playlens.experiments.series import Played, Series
from playlens.experiments.worker import Worker, identity
from playlens.files import whole_file
from playlens.replays.recording import check_answered
from playlens.staging import STAGE

# For the progress bar: how many baseline episodes one of a model is taken to be worth.
MODEL_EFFORT = 10

log = logging.getLogger("playlens")


class Runner:
    """Entering it loads every agent, so that a mistyped one fails before anything is written."""

    def __init__(
        self, series: Sequence[Series], folder: Path, hardware: Hardware, parallelism: Parallelism | None = None
    ) -> None:
        self._series, self._folder, self._hardware = list(series), folder, hardware
        self._parallelism = parallelism or Parallelism()
        self._here: Worker | None = None
        self._infos: dict[object, AgentInfo] = {}
        self._usage: defaultdict[object, Usage] = defaultdict(Usage)

    def __enter__(self) -> "Runner":
        with ExitStack() as stack:
            self._run = self._start_workers(stack)
            firsts = {identity(series.agent): index for index, series in reversed(list(enumerate(self._series)))}
            for (_, index), info in self._run([("info", index) for index in sorted(firsts.values())]):
                self._infos[identity(self._series[index].agent)] = info
            stack.callback(self._report_usage, firsts)
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *failure: Any) -> None:
        self._stack.__exit__(*failure)

    def info(self, series: Series) -> AgentInfo:
        return self._infos[identity(series.agent)]

    def play(self, label: str, ledger: Ledger | None = None) -> dict[Series, Played]:
        """Play whatever `ledger` does not hold yet, and return everything."""
        done = {series: ledger.blocks(series) if ledger else [] for series in self._series}
        jobs = [
            ("play", index, block, ledger is not None)
            for index, series in enumerate(self._series)
            for block in blocks(missing_seeds(series, done[series]))
        ]
        afresh = f" To start afresh, delete {self._folder}." * (self._folder.name == STAGE)
        if before := sum(map(len, done.values())):
            log.info(f"Resuming: {before} of {before + len(jobs)} blocks were played before.{afresh}")
        for series in {(identity(s.agent), s.setup.game): s for s in self._series}.values():
            warn_of_training_seeds(self.info(series), series.setup.game, series.seeds)
        try:
            for series, block in self._in_view(label, jobs):
                self._usage[identity(series.agent)] = self._usage[identity(series.agent)].plus(block.usage)
                self._bring_home(series, block)
                if ledger:
                    ledger.add(series, block)
                done[series].append(block)
        except PlaylensError as error:
            if kept := sum(path.exists() for series in self._series for path in series.paths(self._folder)):
                error.args = (f"{error} Finished replays are kept ({kept:,} so far): run the same command to go on.",)
            raise
        if not ledger and (kept := sum(block.kept for blocks_of in done.values() for block in blocks_of)):
            log.info(f"Resumed: {kept:,} finished replays were kept.{afresh}")
        return {series: self._joined(series, played) for series, played in done.items()}

    def _start_workers(self, stack: ExitStack) -> Workers:
        workers, ray = self._parallelism.workers, self._parallelism.ray
        worker = Worker(self._series, self._hardware, None if ray else self._folder)
        if ray:
            from playlens.experiments.ray_workers import on_ray

            local_model = any(place_of(series.agent) == "local" for series in self._series)
            return stack.enter_context(on_ray(worker, ray, workers, local_model and self._hardware.device != "cpu"))
        if workers and workers > 1:
            from playlens.experiments.process_workers import in_processes

            return stack.enter_context(in_processes(worker, workers))
        self._here = stack.enter_context(closing(worker))
        return lambda jobs: ((job, do(worker, job)) for job in jobs)

    def _in_view(self, label: str, jobs: Sequence[Job]) -> Iterator[tuple[Series, Played]]:
        """Do the jobs under a progress bar, which moves within an episode where that is played here."""
        efforts = [1 if place_of(series.agent) == "baseline" else MODEL_EFFORT for series in self._series]
        total = sum(effort * len(series.seeds) for effort, series in zip(efforts, self._series, strict=True))
        with progress.track(
            label, total, total - sum(efforts[index] * len(seeds) for _, index, seeds, _ in jobs)
        ) as task:
            if self._here:
                self._here.advance = lambda index, share: task.advance(efforts[index] * share)
            for (_, index, seeds, _), block in self._run(jobs):
                series = self._series[index]
                yield series, block
                task.note = f"{series.name} played" if series.name else ""
                task.advance(0 if self._here else efforts[index] * len(seeds))

    def _bring_home(self, series: Series, block: Played) -> None:
        block.recordings = [replace(r, path=series.path(self._folder, r.seed)) for r in block.recordings]
        while block.replays:
            seed, content = block.replays.popitem()
            path = series.path(self._folder, seed)
            path.parent.mkdir(parents=True, exist_ok=True)
            with whole_file(path) as scratch:
                scratch.write_bytes(content)

    def _joined(self, series: Series, played: Sequence[Played]) -> Played:
        by_seed = {recording.seed: recording for block in played for recording in block.recordings}
        whole = Played([by_seed[seed] for seed in series.seeds])
        for block in played:
            whole.counts += block.counts
        # On the other clocks, the first failure has stopped the run already.
        if series.setup.clock == LIVE:
            for recording in whole.recordings:
                check_answered(self.info(series).spec, [recording])
        if advice := latency_advice(series.setup, self.info(series), whole):
            log.warning(
                advice, extra={"once": ("slow", identity(series.agent) if series.setup.clock == LIVE else advice)}
            )
        return whole

    def _report_usage(self, firsts: dict[object, int]) -> None:
        for key, info in self._infos.items():
            # A block that failed here has used something too.
            unfinished = self._here.take_usage(firsts[key]) if self._here else Usage()
            self._usage[key].plus(unfinished).report(info.spec)


def missing_seeds(series: Series, played: Sequence[Played]) -> list[int]:
    have = {recording.seed for block in played for recording in block.recordings}
    return [seed for seed in series.seeds if seed not in have]
