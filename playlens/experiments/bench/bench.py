"""`bench`: rank agents across games."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from playlens.agents.hardware import Hardware
from playlens.agents.kinds import AgentLike, public_spec
from playlens.agents.spending import AllowanceSpent, Spending
from playlens.episodes.seeds import SeedsLike, format_seeds, parse_seeds
from playlens.episodes.setup import Setup, make_setup
from playlens.errors import InputError, PlaylensError, UserCodeError, unknown
from playlens.experiments.bench.finding import tiers
from playlens.experiments.bench.folder import BENCH, PROGRESS, SUMMARY, files_of_agent
from playlens.experiments.bench.plan import (
    ALONE,
    AUTOPILOT,
    CHANGES,
    TRACKS,
    BenchGame,
    BenchPlan,
    Track,
    in_order,
)
from playlens.experiments.bench.ranking import rank, scale_of
from playlens.experiments.bench.readings import Reader
from playlens.experiments.bench.report import write_bench
from playlens.experiments.bench.result import Bench
from playlens.experiments.bench.suites import QUICK, QUICK_FRAMES, SET_BY_TRACKS, STANDARD, SUITES
from playlens.files import StrPath, absolute, stored_object
from playlens.options import Several, as_list, parse_options, with_options
from playlens.redaction import shareable, without_home
from playlens.reports.steps import Command, Step, as_run, as_typed, checking
from playlens.runs.folder import OutputFolder
from playlens.runs.identity import code_of_setups
from playlens.runs.parallelism import Parallelism
from playlens.runs.plan import Plan, planned
from playlens.runs.run import Refused, Run, is_crash, say_how_to_go_on, unloaded
from playlens.runs.runner import Runner
from playlens.runs.series import Series

log = logging.getLogger("playlens")


@with_options(Setup, Parallelism, Hardware, Spending, without=SET_BY_TRACKS)
def bench(
    games: Several[str] = (),
    agents: Several[AgentLike] = (),
    *,
    out: StrPath,
    seeds: SeedsLike | None = None,
    track: Several[str] = (),
    suite: str | None = None,
    quick: bool = False,
    force: bool = False,
    **options: Any,
) -> Bench:
    """Rank agents on a suite, or on `games`, into the folder `out`. Run again, it takes more agents or seeds.

    An agent that fails stops no other: its row has `failed`, and `force` then replaces nothing.
    """
    folder, sources = absolute(out), _by_spec(as_list(agents))
    if suite is not None and (suite := suite.strip().lower()) not in SUITES:
        raise unknown("suite", suite, SUITES)
    if suite and games:
        raise InputError("--suite names the games itself. Leave it out, or the games.")
    named = suite or (QUICK if quick else STANDARD)
    suite, setups = _setups(as_list(games), named, quick, options)
    tracks = _tracks(as_list(track), setups)
    bench_games = [BenchGame.of(setup) for setup in setups]
    if len({bench_game.game for bench_game in bench_games}) < len(bench_games):
        raise InputError("two scenario files have the same name. Rename one.")
    seed_list = None if seeds is None else parse_seeds(seeds)
    if seed_list and len(seed_list) < 2:
        raise InputError("one seed gives no interval. Use at least two; --seeds 0-29 is a good start.")
    hardware, parallelism, spending = Hardware.parse(options), Parallelism.parse(options), Spending.parse(options)
    typed = {bench_game.game: setup.game for bench_game, setup in zip(bench_games, setups, strict=True)}
    command = _command(list(typed.values()) if games else [], named, quick, options)
    with OutputFolder(folder, BENCH, force) as home:
        plan = Plan(
            command=BENCH.command,
            setups=list(map(planned, setups)),
            seeds=format_seeds(sorted(seed_list)) if seed_list else SUITES[named].seeds,
            agents=unloaded(list(sources.values())),
            tracks=list(tracks),
            options={"suite": suite},
            code=code_of_setups(setups),
        )
        if home.plan:
            _add_what_is_there(plan, home.plan, keep_agents=not force, keep_seeds=not (force or seed_list))
        plan.history = {"timed_seeds": plan.seeds}
        with Run(home, plan, [sources.get(agent.spec) for agent in plan.agents]) as run:
            contest = _Contest(run, bench_games, setups, quick, hardware, parallelism, spending)
            if plan.closed:
                result = contest.stored_ranking(sources)
                return replace(result, steps=[checking("ranking", folder, list(typed.values()))])
            result = contest.ranking(sources, tracks)
            failed = any(agent.failed for agent in plan.agents if agent.spec in sources)
            kept = failed and home.would_replace()
            result = result if kept else replace(result, path=folder)
            steps = _steps(result, folder, command, list(typed.values()))
            result = replace(result, steps=as_run(steps, list(sources.values()), options["max_requests"]))
            write_bench(result, home, typed)
            if kept:
                log.warning(f"the earlier output in {folder} is kept, and is replaced once every agent has played.")
                say_how_to_go_on()
                return result
            run.publish()
    if failed:
        say_how_to_go_on(without="--force")
    return result


def _add_what_is_there(plan: Plan, stored: Plan, keep_agents: bool, keep_seeds: bool) -> None:
    """Add the folder's tracks and agents to a plan. A bench that replaces another ranks only those that it names."""
    plan.tracks = list(in_order([*stored.tracks, *plan.tracks]))
    if keep_seeds:
        plan.seeds = stored.seeds
    if keep_agents:
        specs = {agent.spec for agent in stored.agents}
        plan.agents = [*stored.agents, *(agent for agent in plan.agents if agent.spec not in specs)]


def _command(games: Sequence[str], suite: str, quick: bool, options: dict[str, Any]) -> Command:
    """Return the part of the command that says which games are played."""
    flags = {"suite": None if games else suite, "frames": options["frames"], "every": options["every"], "quick": quick}
    return Command("bench", [without_home(game) for game in games], flags)


def _steps(bench: Bench, folder: Path, command: Command, games: Sequence[str]) -> list[Step]:
    plan, check = bench.plan, checking("ranking", folder, games)
    specs = [entrant.spec for entrant in plan.agents]
    again = command.with_flags(agent=specs, track=",".join(plan.tracks), out=as_typed(folder))
    if bench.path != folder:
        words = "Mend what failed, and go on. The old ranking stays until this one is whole."
        return [Step(words, again.with_flags(seeds=plan.seeds, force=True))]
    if any(one.failed for one in bench.ranking):
        return [Step("Mend what failed, and go on. The ranking keeps what has been played.", again), check]
    best = tiers(bench)[1]
    # More seeds cannot part agents that score the same on every one.
    if best[0].tracks[ALONE] == best[-1].tracks[ALONE]:
        return [check]
    seeds = parse_seeds(plan.seeds)
    first_new = max(seeds) + 1
    more = again.with_flags(seeds=format_seeds([*seeds, *range(first_new, first_new + len(seeds))]))
    return [Step("Double the seeds, to tell the best apart. The ranking keeps what has been played.", more), check]


@dataclass
class _Contest:
    """Each agent has runners of its own, so that one model is in memory at a time, and a failure stops no other."""

    run: Run
    games: Sequence[BenchGame]
    setups: Sequence[Setup]
    quick: bool
    hardware: Hardware
    parallelism: Parallelism
    spending: Spending

    @property
    def plan(self) -> BenchPlan:
        return BenchPlan.of(self.run.plan, self.games)

    def ranking(self, sources: Mapping[str, AgentLike], tracks: Sequence[Track]) -> Bench:
        """Play what the named agents lack, and rank all that the folder holds."""
        self._play_references()
        for index, entrant in enumerate(self.plan.agents):
            if entrant.spec in sources:
                self._play_agent(index, sources[entrant.spec], tracks)
        result = rank(self.run.folder.writing, self.plan)
        if all(one.score is None for one in result.ranking):
            say_how_to_go_on()
            first = result.ranking[0]
            raise PlaylensError(f"no agent could be ranked. {first.name} failed: {first.failed}.")
        return result

    def stored_ranking(self, sources: Mapping[str, AgentLike]) -> Bench:
        """Rank an older release's folder from its replays, if the named agents are still the ones that played."""
        for agent in sources.values():
            with self.run.agent_in_use(agent, self.hardware, owned=("",)):
                pass
        folder = self.run.folder.path
        try:
            settings = BenchPlan.model_validate(stored_object(folder / SUMMARY, "settings"))
        except ValueError:
            raise InputError(f"cannot read the ranking in {folder}. Add --force to start again.") from None
        return replace(rank(folder, settings), is_stored=True)

    def _play_references(self) -> None:
        series = [
            self._series("random" if name == AUTOPILOT else name, setup, CHANGES.get(name, {}), prefix, bench_game.game)
            for setup, bench_game in zip(self.setups, self.games, strict=True)
            for name, prefix in bench_game.references()
        ]
        with Runner(series, self.run, self.hardware, self.parallelism, progress_folder=PROGRESS) as runner:
            runner.play("Baselines and autopilots")
        # Before any agent is paid for.
        scale_of(self._reader(), self.plan)

    def _play_agent(self, index: int, agent: AgentLike, tracks: Sequence[Track]) -> None:
        try:
            self._play(index, agent, {track: CHANGES[track] for track in tracks if track != "live"})
            if "live" in tracks and (alone := self._reader().track(index, ALONE)):
                self._play(index, agent, {"live": {"clock": alone.live_clock}})
        except Refused:
            raise
        except (AllowanceSpent, KeyboardInterrupt):
            say_how_to_go_on()
            raise
        except PlaylensError as error:
            entrant = self.run.plan.agents[index]
            entrant.failed = shareable(str(error)).rstrip(".")
            # An agent that did not load has said nothing of the games that it played before.
            if self.run.has_admitted(agent):
                entrant.crashed = is_crash(error)
            self.run.folder.claim()
            cause = error.__cause__ if isinstance(error, UserCodeError) else None
            log.warning(f"{entrant.spec} is marked as failed: {error}", exc_info=cause)

    def _play(self, index: int, agent: AgentLike, tracks: dict[Track, dict[str, Any]]) -> None:
        series = []
        for track, changes in tracks.items():
            for setup, game in zip(self.setups, self.games, strict=True):
                one = self._series(agent, setup, changes, self.plan.prefix(index, track, game), f"{game.game}, {track}")
                memory = f"{PROGRESS}/{index + 1:02}-model.answers" if self.quick and one.has_model else None
                series.append(replace(one, timed=track == ALONE, memory=memory))
        spending = self.spending if series[0].has_model else None
        runner = Runner(
            series,
            self.run,
            self.hardware,
            self.parallelism,
            spending,
            progress_folder=PROGRESS,
            owned=files_of_agent(index),
        )
        with runner:
            runner.play(runner.info(series[0]).name, advise=False)

    def _reader(self) -> Reader:
        return Reader(self.run.folder.writing, self.plan)

    def _series(self, agent: AgentLike, setup: Setup, changes: dict[str, Any], prefix: str, name: str) -> Series:
        return Series(agent, replace(setup, **parse_options(Setup, changes)), self.run.plan.seed_list(), prefix, name)


def _by_spec(agents: Sequence[AgentLike]) -> dict[str, AgentLike]:
    if not agents:
        raise InputError("there is nobody to rank. Name agents, as in --agent pocket --agent random.")
    sources: dict[str, AgentLike] = {}
    for agent in agents:
        other = sources.setdefault(spec := public_spec(agent), agent)
        if other is not agent and not (isinstance(agent, str) and isinstance(other, str)):
            raise InputError(f"two agents are called {spec}. Give one of them another name.")
    return sources


def _setups(games: Sequence[str], name: str, quick: bool, options: dict[str, Any]) -> tuple[str | None, list[Setup]]:
    """Return the suite's name, if it is played as it stands, and its games."""
    given = {key: options[key] for key in ("frames", "every") if options[key] is not None}
    if games:
        short = {"frames": QUICK_FRAMES} if quick else {}
        return None, list(dict.fromkeys(make_setup(game, short | given) for game in games))
    setups = [
        make_setup(g.game, {"frames": g.frames, "every": g.every} | given, (), g.version) for g in SUITES[name].games
    ]
    return None if given else name, setups


def _tracks(wanted: Sequence[str], setups: Sequence[Setup]) -> list[Track]:
    """Return the tracks that were named or, by default, every track that all the games have."""
    names = [name.strip().lower() for text in wanted for name in text.replace("+", ",").split(",")]
    for name in set(names) - set(TRACKS):
        raise unknown("track", name, TRACKS)
    tracks = []
    for track in in_order(names or TRACKS):
        try:
            if CHANGES[track]:
                for setup in setups:
                    make_setup(setup.game, CHANGES[track], (), setup.version)
        except InputError:
            if names:
                raise
        else:
            tracks.append(track)
    return tracks
