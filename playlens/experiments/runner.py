"""The one way to play many episodes: agents × setups × seeds, in blocks, here or on workers."""

import logging
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Any

from playlens import progress
from playlens.agents.contract import AgentInfo
from playlens.agents.hardware import Hardware
from playlens.agents.kinds import place_of
from playlens.agents.loading import Usage, announce
from playlens.agents.remote.allowance import Spending, allowance
from playlens.episodes.batch import blocks
from playlens.episodes.clock import LIVE
from playlens.episodes.seeds import warn_of_training_seeds
from playlens.errors import InputError, PlaylensError
from playlens.experiments.dispatch import Dispatch
from playlens.experiments.estimate import Estimate
from playlens.experiments.jobs import Job, unfinished_usage
from playlens.experiments.latency_advice import latency_advice
from playlens.experiments.ledger import Ledger
from playlens.experiments.parallelism import Parallelism
from playlens.experiments.series import JOURNALS, Played, Series
from playlens.experiments.worker import identity
from playlens.files import whole_file
from playlens.replays.recording import check_answered
from playlens.resuming import say_how_to_go_on
from playlens.staging import STAGE, remove

# For the progress bar: how many baseline episodes one of a model is taken to be worth.
MODEL_EFFORT = 10

log = logging.getLogger("playlens")


class Runner:
    """Entering it loads every agent, so that a mistyped one fails before anything is written."""

    def __init__(
        self,
        series: Sequence[Series],
        folder: Path,
        hardware: Hardware,
        parallelism: Parallelism | None = None,
        spending: Spending | None = None,
    ) -> None:
        self._series, self._folder, self._hardware = list(series), folder, hardware
        self._parallelism, self._cap = parallelism or Parallelism(), spending.allowance if spending else None
        self._infos: dict[object, AgentInfo] = {}
        self._usage: defaultdict[object, Usage] = defaultdict(Usage)
        self._estimates: dict[object, Estimate] = {}
        #: Each agent's first series.
        self._firsts = {identity(series.agent): index for index, series in reversed(list(enumerate(self._series)))}
        if self._cap and any(series.setup.clock == LIVE for series in self._series):
            raise InputError(
                "a live episode cannot stop and go on, so it takes no --max-requests. Lower --frames instead."
            )
        if self._cap and not any(series.remote for series in self._series):
            log.warning("--max-requests counts requests to servers, and no agent here is one.")

    def __enter__(self) -> "Runner":
        with ExitStack() as stack:
            if self._cap:
                stack.callback(allowance.reset, allowance.set(self._cap))
            self._dispatch = Dispatch(
                stack, self._series, self._folder, self._hardware, self._parallelism, bool(self._cap)
            )
            for (_, index), info in self._dispatch.run([("info", index) for index in sorted(self._firsts.values())]):
                self._infos[identity(self._series[index].agent)] = info
            stack.callback(self._report_usage)
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *failure: Any) -> None:
        self._stack.__exit__(*failure)

    def info(self, series: Series) -> AgentInfo:
        return self._infos[identity(series.agent)]

    def play(self, label: str, ledger: Ledger | None = None, advise: bool = True) -> dict[Series, Played]:
        """Play whatever `ledger` does not hold yet, and return everything. `advise` says how to go on."""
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
        for info in self._infos.values():
            announce(info)
        self._estimate(jobs)
        try:
            for series, block in self._in_view(label, jobs):
                self._bring_home(series, block)
                if ledger:
                    ledger.add(series, block)
                if series.remote:
                    remove(
                        [path for r in block.recordings for path in series.journals(self._folder, r.seed)], self._folder
                    )
                done[series].append(block)
        except (PlaylensError, OSError, KeyboardInterrupt) as error:
            if unfinished := unfinished_usage(error):
                self._count(*unfinished)
            if advise:
                self._say_what_is_kept(error)
            raise
        if not ledger and (kept := sum(block.kept for blocks_of in done.values() for block in blocks_of)):
            log.info(f"Resumed: {kept:,} finished replays were kept.{afresh}")
        return {series: self._joined(series, played) for series, played in done.items()}

    def _estimate(self, jobs: Sequence[Job]) -> None:
        for key, first in self._firsts.items():
            if self._series[first].remote:
                mine = [(self._series[index], seeds) for _, index, seeds, _ in jobs]
                episodes = [series.setup for series, seeds in mine if identity(series.agent) == key for _ in seeds]
                self._estimates[key] = Estimate(self._infos[key].spec, episodes, self._dispatch.at_once(first))

    def _in_view(self, label: str, jobs: Sequence[Job]) -> Iterator[tuple[Series, Played]]:
        """Do the jobs under a progress bar, which moves within an episode where that is played here."""
        efforts = [1 if place_of(series.agent) == "baseline" else MODEL_EFFORT for series in self._series]
        total = sum(effort * len(series.seeds) for effort, series in zip(efforts, self._series, strict=True))
        here = self._dispatch.here

        def advance(index: int, episodes: float) -> None:
            if self._series[index].remote:
                self._count(index, here.take_usage(index))
            task.advance(efforts[index] * episodes)

        left = sum(efforts[index] * len(seeds) for _, index, seeds, _ in jobs)
        with progress.track(label, total, total - left) as task:
            here.advance = advance
            for (_, index, seeds, _), block in self._dispatch.run(jobs):
                series = self._series[index]
                self._count(index, block.usage)
                yield series, block
                task.note = f"{series.name} played" if series.name else ""
                advance(index, 0 if self._dispatch.is_here[index] else len(seeds))

    def _count(self, index: int, usage: Usage) -> None:
        key = identity(self._series[index].agent)
        self._usage[key] = self._usage[key].plus(usage)
        if key in self._estimates:
            self._estimates[key].measured(self._usage[key])

    def _say_what_is_kept(self, error: BaseException) -> None:
        replays = sum(path.exists() for series in self._series for path in series.paths(self._folder))
        if (self._folder / JOURNALS).exists() or (self._cap and replays):
            kept = "Every answer so far is kept"
        elif replays:
            kept = f"Finished replays are kept ({replays:,} so far)"
        else:
            return
        if any(series.remote for series in self._series):
            say_how_to_go_on()
        if isinstance(error, PlaylensError):
            error.args = (f"{error} {kept}: run the same command to go on.",)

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

    def _report_usage(self) -> None:
        for key, info in self._infos.items():
            # A block that failed here has used something too.
            self._usage[key].plus(self._dispatch.here.take_usage(self._firsts[key])).report(info.spec)


def missing_seeds(series: Series, played: Sequence[Played]) -> list[int]:
    have = {recording.seed for block in played for recording in block.recordings}
    return [seed for seed in series.seeds if seed not in have]
