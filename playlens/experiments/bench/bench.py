"""`bench`: rank agents across games."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from playlens.agents.bundled import as_recorded, read_as_recorded
from playlens.agents.hardware import Hardware
from playlens.agents.kinds import AgentLike, public_spec
from playlens.agents.spending import AllowanceSpent, Spending
from playlens.episodes.seeds import SeedsLike, format_seeds, parse_seeds
from playlens.episodes.setup import Setup, make_setup
from playlens.errors import InputError, PlaylensError, UserCodeError, unknown
from playlens.experiments.bench.finding import tiers
from playlens.experiments.bench.folder import BENCH, PROGRESS, admit, plan_begun, resume_bench
from playlens.experiments.bench.plan import (
    ALONE,
    AUTOPILOT,
    CHANGES,
    TRACKS,
    BenchGame,
    BenchPlan,
    Entrant,
    Track,
    in_order,
)
from playlens.experiments.bench.ranking import rank, scale_of
from playlens.experiments.bench.readings import Reader
from playlens.experiments.bench.report import write_bench
from playlens.experiments.bench.result import Bench
from playlens.experiments.bench.suites import QUICK, QUICK_FRAMES, SET_BY_TRACKS, STANDARD, SUITES
from playlens.files import StrPath, absolute
from playlens.options import Several, as_list, parse_options, with_options
from playlens.output.folder import OutputFolder, say_how_to_go_on
from playlens.redaction import without_home
from playlens.reports.steps import Step, as_run, as_typed, checking, with_flags
from playlens.runner.parallelism import Parallelism
from playlens.runner.runner import Runner
from playlens.runner.series import Series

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
    machine = (Hardware.parse(options), Parallelism.parse(options), Spending.parse(options))
    with OutputFolder(folder, BENCH, force) as home:
        begun = plan_begun(home)
        usual = begun.seeds if begun and not force else SUITES[named].seeds
        spelt = format_seeds(sorted(seed_list)) if seed_list else usual
        entrants = [Entrant(spec=spec) for spec in sources]
        plan = resume_bench(
            home,
            BenchPlan(suite=suite, games=bench_games, seeds=spelt, timed_seeds=spelt, tracks=tracks, agents=entrants),
        )
        run = _Bench(home, plan, setups, quick, *machine)
        run.play_references()
        for index, entrant in enumerate(plan.agents):
            if entrant.spec in sources:
                source = as_recorded(sources[entrant.spec], entrant.revision)
                run.play_agent(index, read_as_recorded(source, entrant.read) if entrant.loaded else source, tracks)
        result = rank(home.writing, plan)
        if all(one.score is None for one in result.ranking):
            say_how_to_go_on()
            raise PlaylensError(
                f"no agent could be ranked. {result.ranking[0].name} failed: {result.ranking[0].failed}."
            )
        failed = any(entrant.failed for entrant in plan.agents if entrant.spec in sources)
        kept = failed and home.would_replace()
        result = result if kept else replace(result, path=folder)
        typed = {bench_game.game: setup.game for bench_game, setup in zip(bench_games, setups, strict=True)}
        flags = _flags(list(typed.values()) if games else [], named, quick, options)
        steps = _steps(result, folder, flags, list(typed.values()))
        result = replace(result, steps=as_run(steps, list(sources.values()), options["max_requests"]))
        write_bench(result, home, typed)
        if kept:
            log.warning(f"the earlier output in {folder} is kept, and is replaced only once every agent has played.")
            say_how_to_go_on()
            return result
        home.publish()
        if failed:
            say_how_to_go_on(without="--force")
    return result


def _flags(games: Sequence[str], suite: str, quick: bool, options: dict[str, Any]) -> list[str]:
    """Return the words of the command that say which games are played."""
    words = [without_home(game) for game in games] or ["--suite", suite]
    for name in ("frames", "every"):
        words += [] if options[name] is None else [f"--{name}", str(options[name])]
    return [*words, "--quick"] if quick else words


def _steps(bench: Bench, folder: Path, flags: Sequence[str], games: Sequence[str]) -> list[Step]:
    plan, here, check = bench.plan, as_typed(folder), checking("ranking", folder, games)
    agents = [word for entrant in plan.agents for word in ("--agent", entrant.spec)]
    again = ["playlens", "bench", *flags, *agents, "--track", ",".join(plan.tracks), "--out", here]
    if bench.path != folder:
        return [
            Step("Mend what failed, and go on. The old ranking stays until this one is whole.", [*again, "--force"])
        ]
    if any(one.failed for one in bench.ranking):
        return [Step("Mend what failed, and go on. The ranking keeps what has been played.", again), check]
    best = tiers(bench)[1]
    # More seeds cannot part agents that score the same on every one.
    if best[0].tracks[ALONE] == best[-1].tracks[ALONE]:
        return [check]
    seeds = parse_seeds(plan.seeds)
    more = with_flags(again, seeds=format_seeds([*seeds, *range(max(seeds) + 1, max(seeds) + 1 + len(seeds))]))
    return [Step("Double the seeds, to tell the best apart. The ranking keeps what has been played.", more), check]


@dataclass
class _Bench:
    """Each agent has runners of its own, so that one model is in memory at a time, and a failure stops no other."""

    home: OutputFolder
    plan: BenchPlan
    setups: Sequence[Setup]
    quick: bool
    hardware: Hardware
    parallelism: Parallelism
    spending: Spending

    def play_references(self) -> None:
        series = [
            self._series("random" if name == AUTOPILOT else name, setup, CHANGES.get(name, {}), prefix, bench_game.game)
            for setup, bench_game in zip(self.setups, self.plan.games, strict=True)
            for name, prefix in bench_game.references()
        ]
        self.home.begin(self.plan.model_dump())
        with Runner(series, self.home, self.hardware, self.parallelism) as runner:
            runner.play("Baselines and autopilots", PROGRESS)
        # Before any agent is paid for.
        scale_of(Reader(self.home.writing, self.plan), self.plan)

    def play_agent(self, index: int, agent: AgentLike, tracks: Sequence[Track]) -> None:
        try:
            self._play(index, agent, {track: CHANGES[track] for track in tracks if track != "live"})
            if "live" in tracks and (alone := Reader(self.home.writing, self.plan).track(index, ALONE)):
                self._play(index, agent, {"live": {"clock": alone.live_clock}})
        except _Refused as refusal:
            raise refusal.args[0] from None
        except (AllowanceSpent, KeyboardInterrupt):
            say_how_to_go_on()
            raise
        except PlaylensError as error:
            entrant = self.plan.agents[index]
            entrant.failed = without_home(str(error)).rstrip(".")
            self.home.begin(self.plan.model_dump())
            cause = error.__cause__ if isinstance(error, UserCodeError) else None
            log.warning(f"{entrant.spec} is marked as failed: {error}", exc_info=cause)

    def _play(self, index: int, agent: AgentLike, tracks: dict[Track, dict[str, Any]]) -> None:
        series = [
            self._series(
                agent, setup, changes, self.plan.prefix(index, track, bench_game), f"{bench_game.game}, {track}"
            )
            for track, changes in tracks.items()
            for setup, bench_game in zip(self.setups, self.plan.games, strict=True)
        ]
        if ALONE in tracks:
            alone = len(self.setups)
            series[:alone] = [replace(one, timed=True) for one in series[:alone]]
        if self.quick and series[0].has_model:
            series = [replace(one, memory=f"{PROGRESS}/{index + 1:02}-model.answers") for one in series]
        spending = self.spending if series[0].has_model else None
        hardware = self.hardware.as_recorded(self.plan.agents[index].dtype)
        with Runner(series, self.home, hardware, self.parallelism, spending) as runner:
            info = runner.info(series[0])
            try:
                admit(self.home, self.plan, index, info)
            except InputError as error:
                raise _Refused(InputError(f"{info.spec} has changed: {error}")) from None
            runner.play(info.name, PROGRESS, advise=False)

    def _series(self, agent: AgentLike, setup: Setup, changes: dict[str, Any], prefix: str, name: str) -> Series:
        return Series(
            agent, replace(setup, **parse_options(Setup, changes)), parse_seeds(self.plan.seeds), prefix, name
        )


class _Refused(Exception):
    """Carries an error that is the folder's, and so no failure of the agent."""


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
