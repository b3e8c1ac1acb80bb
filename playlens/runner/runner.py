"""The one way to play many episodes: agents × setups × seeds, in blocks, here or on workers."""

import logging
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import replace
from typing import Any

from playlens import progress
from playlens.agents.contract import AgentInfo
from playlens.agents.hardware import Hardware
from playlens.agents.loading import announce
from playlens.agents.spending import Spending, Usage
from playlens.episodes.batch import blocks
from playlens.episodes.clock import LIVE
from playlens.episodes.seeds import warn_of_training_seeds
from playlens.errors import InputError, PlaylensError
from playlens.files import whole_file
from playlens.output.folder import JOURNALS, OutputFolder, remove_file, say_how_to_go_on
from playlens.replays.paths import replay_name
from playlens.replays.recording import check_answered
from playlens.runner.advice import Estimate, latency_advice
from playlens.runner.dispatch import Dispatch
from playlens.runner.jobs import Job, unfinished_usage
from playlens.runner.parallelism import Parallelism
from playlens.runner.series import Ledger, Played, Series, in_order, missing_seeds
from playlens.runner.worker import identity

# For the progress bar: how many baseline episodes one of a model is taken to be worth.
MODEL_EFFORT = 10

log = logging.getLogger("playlens")


class Runner:
    """Entering it loads every agent, so that a mistyped one fails before anything is written."""

    def __init__(
        self,
        series: Sequence[Series],
        out: OutputFolder,
        hardware: Hardware,
        parallelism: Parallelism | None = None,
        spending: Spending | None = None,
    ) -> None:
        self._series, self._out, self._folder, self._hardware = list(series), out, out.writing, hardware
        self._parallelism, self._spending = parallelism or Parallelism(), spending or Spending()
        self._cap = self._spending.allowance
        self._infos: dict[object, AgentInfo] = {}
        self._played_first, self._begun = 0, False
        self._paces: dict[object, float] = {}
        self._paid: set[object] = set()
        self._usage: defaultdict[object, Usage] = defaultdict(Usage)
        self._estimates: dict[object, Estimate] = {}
        self._remembers = any(series.memory for series in self._series)
        #: Each agent's first series.
        self._firsts = {identity(series.agent): index for index, series in reversed(list(enumerate(self._series)))}
        if self._cap and any(series.setup.clock == LIVE for series in self._series):
            raise InputError(
                "a live episode cannot stop and go on, so it takes no --max-requests. Lower --frames instead."
            )

    def __enter__(self) -> "Runner":
        with ExitStack() as stack:
            stack.enter_context(self._spending.in_force())
            self._dispatch = Dispatch(
                stack, self._series, self._folder, self._hardware, self._parallelism, bool(self._cap)
            )
            loading = [("load", index) for index in sorted(self._firsts.values())]
            for (_, index), (info, paid) in self._dispatch.run(loading):
                key = identity(self._series[index].agent)
                self._infos[key] = info
                if paid:
                    self._paid.add(key)
            if self._cap and not (self._paid or self._remembers):
                log.warning("--max-requests counts requests to models, and only baselines play here.")
            stack.callback(self._report_usage)
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *failure: Any) -> None:
        self._stack.__exit__(*failure)

    def info(self, series: Series) -> AgentInfo:
        return self._infos[identity(series.agent)]

    def play(
        self, label: str, ledger_name: str | None = None, only: Sequence[Series] | None = None, advise: bool = True
    ) -> dict[Series, Played]:
        """Play whatever the folder does not hold yet, and return everything. `advise` says how to go on.

        With `ledger_name`, finished blocks are noted in that subfolder, and a later run need not read their replays.
        """
        ledger = Ledger(self._folder, ledger_name) if ledger_name else None
        done, jobs = self._work_left(ledger, self._series if only is None else only)
        if not self._begun:
            self._begin(done, jobs)
        self._do(label, ledger, done, jobs, advise)
        if not ledger and (kept := sum(block.kept for blocks_of in done.values() for block in blocks_of)):
            log.info(f"Resumed: {kept:,} finished replays were kept.{self._afresh}")
        return {series: self._joined(series, played) for series, played in done.items()}

    def play_first(
        self, label: str, ledger_name: str, some: Sequence[Series], count: int | None = None
    ) -> dict[Series, Played]:
        """Play the series that decide what else is worth playing, on their first `count` seeds.

        They keep pace with each other, so that a run which is stopped has some seeds in all of them.
        """
        ledger = Ledger(self._folder, ledger_name)
        done, jobs = self._work_left(ledger, some, count)
        games = [series.setup.game for series in self._series]
        jobs.sort(key=lambda job: (games.index(games[job[1]]), self._series[job[1]].seeds.index(job[2][0])))
        self._do(label, ledger, done, jobs, advise=True)
        self._played_first += len(jobs)
        return {series: in_order(series, played, count) for series, played in done.items()}

    def begin(self, ledger_name: str, wanted: Sequence[Series]) -> None:
        """Say what `play` would say at its start, for a run that plays some of these first."""
        self._begin(*self._work_left(Ledger(self._folder, ledger_name), wanted))

    def introduce(self, wanted: Iterable[Series]) -> None:
        for series in {(identity(s.agent), s.setup.game): s for s in wanted}.values():
            warn_of_training_seeds(self.info(series), series.setup.game, series.seeds)
        for info in self._infos.values():
            announce(info)

    def seconds_a_request(self, series: Series, try_seed: int | None = None) -> float | None:
        """Return the pace of this series' agent, if that is known. `try_seed` is an unplayed seed to time it on."""
        key, index = identity(series.agent), self._series.index(series)
        if try_seed is not None:
            ((_, seconds),) = self._dispatch.run([("time", index, try_seed)])
            self._paces[key] = seconds / self._dispatch.at_once(index)
        used = self._usage[key]
        return used.seconds / used.requests if used.requests else self._paces.get(key)

    @property
    def _afresh(self) -> str:
        return f" To start afresh, delete {self._folder}." if self._out.force else ""

    def _begin(self, done: dict[Series, list[Played]], jobs: Sequence[Job]) -> None:
        self._begun, finished = True, sum(map(len, done.values()))
        if before := finished - self._played_first:
            log.info(f"Resuming: {before} of {finished + len(jobs)} blocks were played before.{self._afresh}")
        self.introduce(done)
        self._estimate(jobs)

    def _work_left(
        self, ledger: Ledger | None, wanted: Sequence[Series], count: int | None = None
    ) -> tuple[dict[Series, list[Played]], list[Job]]:
        done = {series: ledger.blocks(series, count) if ledger else [] for series in dict.fromkeys(wanted)}
        jobs: list[Job] = [
            ("play", index, block, ledger is not None)
            for index, series in enumerate(self._series)
            if series in done
            for block in blocks(missing_seeds(series, done[series], count))
        ]
        return done, jobs

    def _do(
        self, label: str, ledger: Ledger | None, done: dict[Series, list[Played]], jobs: Sequence[Job], advise: bool
    ) -> None:
        """Do the jobs, and add their blocks to `done`."""
        self._claim(ledger, jobs)
        try:
            for series, block in self._with_progress(label, done, jobs):
                self._bring_home(series, block)
                if ledger:
                    ledger.add(series, block)
                if identity(series.agent) in self._paid:
                    for name in [name for recording in block.recordings for name in series.journals(recording.seed)]:
                        remove_file(self._folder / name, self._folder)
                done[series].append(block)
        except (PlaylensError, OSError, KeyboardInterrupt) as error:
            if unfinished := unfinished_usage(error):
                self._count(*unfinished)
            if advise:
                self._say_what_is_kept(error)
            raise

    def _claim(self, ledger: Ledger | None, jobs: Sequence[Job]) -> None:
        names = [replay_name(series.prefix, seed) for series in self._series for seed in series.seeds]
        names += [series.memory for series in self._series if series.memory]
        for _, index, seeds, _ in jobs:
            series = self._series[index]
            if ledger:
                names.append(ledger.entry(series, seeds[0]))
            if identity(series.agent) in self._paid:
                names += [name for seed in seeds for name in series.journals(seed)]
        self._out.claim(names)

    def _estimate(self, jobs: Sequence[Job]) -> None:
        for key, first in self._firsts.items():
            if key in self._paid:
                mine = [(self._series[index], seeds) for _, index, seeds, _ in jobs]
                episodes = [series.setup for series, seeds in mine if identity(series.agent) == key for _ in seeds]
                self._estimates[key] = Estimate(self._infos[key].spec, episodes, self._dispatch.at_once(first))

    def _with_progress(
        self, label: str, done: dict[Series, list[Played]], jobs: Sequence[Job]
    ) -> Iterator[tuple[Series, Played]]:
        """Do the jobs under a progress bar, which moves within an episode where that is played here."""
        efforts = [MODEL_EFFORT if series.has_model else 1 for series in self._series]
        before = sum(
            effort * len(block.recordings)
            for effort, series in zip(efforts, self._series, strict=True)
            for block in done.get(series, ())
        )
        here = self._dispatch.here

        def advance(index: int, episodes: float) -> None:
            if identity(self._series[index].agent) in self._paid:
                self._count(index, here.take_usage(index))
            task.advance(efforts[index] * episodes)

        left = sum(efforts[index] * len(seeds) for _, index, seeds, _ in jobs)
        with progress.track(label, before + left, before) as task:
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
        if (self._folder / JOURNALS).exists() or ((self._cap or self._remembers) and replays):
            kept = "Every answer so far is kept"
        elif replays:
            kept = f"Finished replays are kept ({replays:,} so far)"
        else:
            return
        if self._paid or self._remembers:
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
        whole = in_order(series, played)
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
            self._usage[key] = self._usage[key].plus(self._dispatch.here.take_usage(self._firsts[key]))
            self._usage[key].report(info.spec)
