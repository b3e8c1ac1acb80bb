"""`audit`: who is really playing."""

import logging
import re
import tempfile
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import closing
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path
from statistics import fmean
from typing import Any

from playlens.agents.bundled import lasting_name
from playlens.agents.contract import AgentInfo
from playlens.agents.hardware import Hardware
from playlens.agents.kinds import AgentLike, public_spec
from playlens.agents.spending import AllowanceSpent, Spending
from playlens.drawing.caption import Caption, verify_command
from playlens.episodes.clock import LIVE, MAX_DELAY_MS
from playlens.episodes.lineup import full_help
from playlens.episodes.seeds import SeedsLike, parse_seeds
from playlens.episodes.setup import Setup, check_below_matters, check_speed_matters, make_setup
from playlens.errors import InputError, check_range, shorten
from playlens.experiments.audit.conclusion import conclude
from playlens.experiments.audit.cost import cost_of_more
from playlens.experiments.audit.folder import AUDIT, PROGRESS, is_whole, stored_audit
from playlens.experiments.audit.plan import MEMORY, GamePlan, command_for, plan_game, plan_of, settings_of
from playlens.experiments.audit.report import sample_request, write_audit
from playlens.experiments.audit.result import Audit, GameAudit
from playlens.experiments.audit.score_table import audit_scores
from playlens.experiments.audit.stages import Conditions, known_so_far, play_quick, play_whole
from playlens.experiments.audit.steps import check_step, steps_after
from playlens.experiments.audit.verdict import ALONE, DEMO
from playlens.experiments.highlights import Entry, Highlight, highlights_of
from playlens.experiments.render import render_replays
from playlens.experiments.statistics import LOOKS
from playlens.experiments.summary import shown_seed, shown_words
from playlens.files import StrPath, absolute
from playlens.games.registry import QUICK_DECISIONS, entry_of, make_game
from playlens.options import Given, Several, options_in, with_options
from playlens.redaction import without_home
from playlens.replays.games import Allowed
from playlens.replays.reader import read_replay
from playlens.reports.html import REPORT
from playlens.reports.steps import Command, as_run
from playlens.runs.answers import AnswerStore, Keeps
from playlens.runs.folder import OutputFolder
from playlens.runs.parallelism import Parallelism
from playlens.runs.run import Run
from playlens.runs.runner import Runner
from playlens.runs.series import Played
from playlens.video.clip import Clip

DEFAULTS = {"assist": "on"}
SEEDS, QUICK_SEEDS = "0-29", range(LOOKS[-1])
CLIP_SECONDS, CLIP_SIZE = 10, (720, 720)

log = logging.getLogger("playlens")


@with_options(Setup, Parallelism, Hardware, Spending, without=("control",), defaults=DEFAULTS)
def audit(
    games: Several[str] = (),
    agent: AgentLike | None = None,
    *,
    out: StrPath,
    seeds: SeedsLike | None = None,
    latency: str | Iterable[int] = (),
    scores: StrPath | None = None,
    encoding: str | None = None,
    run: str | Sequence[str] | None = None,
    page: StrPath | None = None,
    click: Several[str] = (),
    redirect: Several[str] = (),
    env: Several[str] = (),
    seconds: float | None = None,
    without: str | None = None,
    cut: Several[str] = (),
    fact: Several[str] = (),
    alone: str | Sequence[str] | None = None,
    score: str | None = None,
    lower_is_better: bool | None = None,
    timeout: float | None = None,
    force: bool = False,
    quick: bool = False,
    **options: Any,
) -> Audit:
    """Play a demo, the agent alone and the controls on the same seeds, and report into the folder `out`.

    Run again, it resumes, also with more seeds. With `scores`, a table of someone's episodes, nothing is played.
    With `quick`, it plays short games until the verdict is settled, and no more. The seeds are 0-29, or then 0-199.
    With `run` or `page`, someone's own demo is played, by the model that it loads itself unless `agent` is given.
    Unless `without`, `cut`, `fact` or `alone` is given, it is only surveyed.
    """
    folder, names = absolute(out), [games] if isinstance(games, str) else games
    is_theirs = run is not None or page is not None
    if bool(names) + (scores is not None) + is_theirs != 1:
        raise InputError(
            "an audit needs a game, or a demo by --run or --page, or --scores FILE.csv. Give one of the three."
        )
    of_theirs: dict[str, Any] = {"without": without, "cut": cut, "fact": fact, "alone": alone, "score": score}
    of_theirs |= {"lower_is_better": lower_is_better, "timeout": timeout, "seconds": seconds}
    of_theirs |= {"page": page, "click": click, "redirect": redirect, "env": env}
    if not is_theirs and (given := [name for name, value in of_theirs.items() if value not in (None, (), [])]):
        raise InputError(f"--{given[0].replace('_', '-')} is for someone's own demo. Add --run COMMAND.")
    if scores is None and encoding is not None:
        raise InputError("--encoding is for a table of scores. Add --scores FILE.csv.")
    if scores is not None and quick:
        raise InputError("--scores plays nothing, so it cannot be quicker. Leave --quick out.")
    home = OutputFolder(folder, AUDIT, force)
    if scores is not None:
        return audit_scores(absolute(scores), home, encoding)
    delays = parse_delays(latency)
    seed_list = parse_seeds((QUICK_SEEDS if quick else SEEDS) if seeds is None else seeds)
    if quick:
        _check_quick(seed_list, delays, options)
    theirs = None
    if is_theirs:
        # It brings in the server, which an audit of our own games does not need.
        from playlens.demos.demo import Demo

        theirs = Demo.given(run, quick=quick, **of_theirs)
    if len(seed_list) < 2 and (theirs is None or theirs.names_help):
        raise InputError("one seed gives no interval. Use at least two; --seeds 0-29 is a good start.")
    if theirs:
        from playlens.experiments.audit.demo_audit import audit_demo, model_of, survey_demo

        _refuse_game_options(options | {"latency": delays or None})
        if theirs.page and theirs.words and (options["workers"] or 1) > 1:
            raise InputError("a page's server has one address, so it can run only once at a time. Leave --workers out.")
        if agent is None:
            agent = model_of(theirs, seed_list[0]) or "pocket"
        if not theirs.names_help:
            return survey_demo(theirs, agent, seed_list, folder, options)
        return audit_demo(theirs, agent, seed_list, home, options)
    agent = "pocket" if agent is None else agent
    demos = list(dict.fromkeys(_demo_of(name, options, agent, quick) for name in names))
    for demo in demos:
        if demo.clock == LIVE:
            raise InputError("an audit must be repeatable, and the live clock is not. Give a delay, such as 115ms.")
        check_below_matters(demo)
        if not delays:
            check_speed_matters(demo)
    parallelism, hardware, spending = Parallelism.parse(options), Hardware.parse(options), Spending.parse(options)
    plans = [plan_game(agent, demo, seed_list, delays, quick) for demo in demos]
    if len({plan.name for plan in plans}) < len(plans):
        raise InputError("two scenario files have the same name. Rename one.")
    settings = settings_of(plans, public_spec(agent), seed_list, delays)
    everything = list(dict.fromkeys(s for plan in plans for s in (plan.of_verdict if quick else plan.series).values()))

    whole_plan = plan_of(plans, agent, delays)
    command = command_for(whole_plan, demos, options["frames"], hardware.dtype)

    with home, Run(home, whole_plan, [agent]) as this_run:
        if whole_plan.closed:
            with this_run.agent_in_use(agent, hardware, owned=("",)):
                stored = replace(stored_audit(folder), again=command)
            return replace(stored, steps=[check_step(stored)])
        runner = Runner(everything, this_run, hardware, parallelism, spending, progress_folder=PROGRESS)
        report = partial(_report, plans, settings, this_run, command, options | {"agent": agent})
        with runner:
            info = runner.info(plans[0].series[DEMO])
            try:
                by_game = play_quick(runner, plans) if quick else play_whole(runner, plans)
            except (AllowanceSpent, KeyboardInterrupt):
                finished = runner.finished_blocks()
                known = {plan.name: so_far for plan in plans if (so_far := known_so_far(plan, finished))}
                # A whole report is not given up for a part of a larger one.
                if known and not is_whole(home):
                    seconds = runner.seconds_a_request(plans[0].series[DEMO])
                    cost = partial(cost_of_more, plans, finished=finished, seconds=seconds)
                    _say_so_far(report(info, known, cost), home)
                raise
        return report(info, by_game)


def _report(
    plans: Sequence[GamePlan],
    settings: dict[str, Any],
    run: Run,
    command: Command,
    given: Given,
    info: AgentInfo,
    by_game: Mapping[str, Conditions],
    stopped: Callable[..., str] | None = None,
) -> Audit:
    """Write the audit's files. `stopped` says what more would cost, if the audit did not finish."""
    home = run.folder
    results = {plan.name: conclude(plan, by_game[plan.name], info) for plan in plans if plan.name in by_game}
    rows = [row for game, conditions in by_game.items() for row in _episodes(game, conditions, home.writing)]
    if info.device:
        # The newest pocket is not always the one that played.
        command = command.with_flags(agent=lasting_name(info))
    used = len(AnswerStore(info, Keeps.EACH_REQUEST, home.writing / MEMORY)) if plans[0].quick else None
    unfinished = stopped(results, used=used) if stopped else None
    stored = settings | {"agent_info": asdict(info)}
    result = Audit(
        home.path, "played", stored, str(command), results, rows, requests=used, unfinished=unfinished, again=command
    )
    result = replace(result, steps=as_run(steps_after(result, home.writing), [given["agent"]], given["max_requests"]))
    shown = [plan for plan in plans if DEMO in by_game.get(plan.name, ())]
    # Whoever has pressed Ctrl-C does not want to wait for a video.
    clips = {} if stopped else {plan.name: _clip(plan, results[plan.name], home.writing) for plan in shown}
    firsts = [(plan, read_replay(plan.series[DEMO].path(home.writing, plan.seeds[0]))) for plan in shown]
    samples = {plan.name: sample_request(first, plan.demo.game) for plan, first in firsts}
    highlights = {plan.name: _highlights(plan, by_game[plan.name]) for plan in shown if not stopped}
    write_audit(result, run, clips, samples, highlights)
    return result


def _highlights(plan: GamePlan, conditions: Conditions) -> dict[str, list[Highlight]]:
    allowed = Allowed(plan.demo.game, plan.demo.view)
    # A demo with no help is the agent alone.
    names = [DEMO] if plan.series[DEMO] is plan.series[ALONE] else [DEMO, ALONE]
    return highlights_of(
        {
            name: [Entry(r.score, r.seed, r.score, r.path, allowed) for r in conditions[name].recordings]
            for name in names
        }
    )


def _say_so_far(result: Audit, home: OutputFolder) -> None:
    for name, game in result.games.items():
        log.info(f"So far on {name}: {game.verdict}. {game.sentence}")
    log.info(f"{result.unfinished} What it knows is in {without_home(str(home.writing / REPORT))}")


def _demo_of(game: str, options: dict[str, Any], agent: AgentLike, quick: bool) -> Setup:
    if options["assist"] == DEFAULTS["assist"]:
        # A game with outcomes and no hints has help enough for a demo.
        with closing(make_game(game)) as sample:
            options = options | {"assist": full_help(sample) or options["assist"]}
    demo = make_setup(game, options, [agent])
    entry = entry_of(demo.game)
    short = min((entry.quick_decisions if entry else QUICK_DECISIONS) * demo.every, demo.max_frames)
    return replace(demo, max_frames=short) if quick and options["frames"] is None else demo


def _check_quick(seeds: Sequence[int], delays: Sequence[int], options: dict[str, Any]) -> None:
    if len(seeds) > LOOKS[-1]:
        raise InputError(f"--quick takes {LOOKS[-1]} seeds at most. Give fewer, or leave --quick out.")
    if delays or options["ray"]:
        raise InputError(f"--quick takes no {'--latency' if delays else '--ray'}. Leave one of them out.")


def _refuse_game_options(given: dict[str, Any]) -> None:
    usual = {name: option.default for name, (_, option) in options_in(Setup).items()}
    for name, default in (usual | DEFAULTS | {"latency": None, "ray": None}).items():
        if given.get(name) not in (None, default):
            raise InputError(f"--{name} is for our own games, and a demo that is run sets its own. Leave it out.")


def parse_delays(latency: str | Iterable[int]) -> list[int]:
    parts = [part for part in latency.split(",") if part.strip()] if isinstance(latency, str) else map(str, latency)
    found = [re.fullmatch(r"([0-9]{1,9}) ?(ms)?", part.strip()) for part in parts]
    if not all(found):
        raise InputError(
            f"cannot read the latencies {shorten(str(latency))!r}. Write whole milliseconds, like 0,50,115,300."
        )
    delays = sorted({int(match[1]) for match in found if match})
    check_range("--latency", max(delays, default=0), 0, MAX_DELAY_MS)
    return delays


def _episodes(game: str, conditions: Mapping[str, Played], folder: Path) -> list[dict[str, Any]]:
    columns = ("seed", "score", "end", "frames", "decisions", "overrides")
    return [
        {"game": game, "condition": name}
        | {column: getattr(recording, column) for column in columns}
        | {"path": recording.path.relative_to(folder).as_posix()}
        for name, played in conditions.items()
        for recording in played.recordings
    ]


def _clip(plan: GamePlan, result: GameAudit, folder: Path) -> list[bytes]:
    """Return a video of the median seed, and a still to show until it plays."""
    seed, _ = shown_seed(dict(zip(result.seeds, result.scores[DEMO], strict=True)))
    panels = {DEMO: "The demo", ALONE: "Alone", "demo:parrot": "No model", result.chance: "Chance"}
    replays = [read_replay(plan.series[name].path(folder, seed)) for name in panels]
    clip = Clip(seconds=CLIP_SECONDS, size=CLIP_SIZE, names=tuple(panels.values()))
    note = shown_words(seed, dict(zip(result.seeds, result.scores[DEMO], strict=True)), "the demo")
    means = [fmean(result.scores[name]) for name in panels]
    caption = Caption(note, verify_command(replays, ["replays"]), result.sentence, len(result.seeds), means)
    with tempfile.TemporaryDirectory(prefix="playlens-clip-") as scratch:
        paths = [Path(scratch, name) for name in ("clip.mp4", "poster.png")]
        return [
            render_replays(replays, path, clip, Allowed(plan.demo.game, plan.demo.view), caption).path.read_bytes()
            for path in paths
        ]
