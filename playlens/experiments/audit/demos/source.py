"""`audit --run`: survey someone's demo, or audit it into a folder."""

import hashlib
import json
import logging
import math
import tempfile
from collections.abc import Iterable, Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from playlens.agents.bundled import lasting_name
from playlens.agents.contract import Agent
from playlens.agents.hardware import Hardware
from playlens.agents.kinds import AgentLike, public_spec
from playlens.agents.loading import agent_in_use
from playlens.agents.metered import metered
from playlens.agents.spending import Spending
from playlens.demos.conditions import RANDOM, DemoCondition, StandIn
from playlens.demos.demo import Demo
from playlens.demos.kept import LOG, Played, logged_choices, logged_requests
from playlens.demos.options import DemoOptions
from playlens.demos.page import side_by_side
from playlens.demos.runs import Runs
from playlens.demos.secrets import planned_variables
from playlens.demos.sources import project_files, sources_of
from playlens.demos.survey import AUTO, survey_of
from playlens.demos.watch import Limits
from playlens.episodes.seeds import check_enough_for_an_interval, format_seeds
from playlens.errors import InputError, PlaylensError
from playlens.experiments.audit.demos.conclusion import Conclusion
from playlens.experiments.audit.demos.rules import WITHHELD
from playlens.experiments.audit.demos.trial import Trial
from playlens.experiments.audit.evidence import ALONE, BLIND, DEMO
from playlens.experiments.audit.folder import FINISHED_RUNS, RUNS, stored_audit
from playlens.experiments.audit.report import Exhibits, write_audit
from playlens.experiments.audit.result import UNNAMED_GAME, Audit
from playlens.experiments.audit.steps import check_step, steps_after
from playlens.options import Several, options_in
from playlens.redaction import redact, unmistakable, without_home
from playlens.reports.steps import Step, as_run, as_typed, beside
from playlens.runs.folder import OutputFolder
from playlens.runs.parallelism import Parallelism
from playlens.runs.plan import Plan
from playlens.runs.run import Run, say_how_to_go_on, unloaded
from playlens.sources import file_digests

SURVEY_S, SURVEY_REQUESTS = 30, 200
#: The beginnings of the names of the runs in which the agent answers.
OF_THE_AGENT = (f"{RUNS}/{DEMO}/", f"{RUNS}/{ALONE}", f"{RUNS}/{BLIND}")

log = logging.getLogger("playlens")


def audit_their_demo(
    agent: AgentLike | None,
    seeds: Sequence[int],
    folder: OutputFolder,
    *,
    quick: bool,
    facts: Several[str],
    options: dict[str, Any],
) -> Audit:
    """Audit the demo, or only survey it if nothing says what its help is."""
    demo = Demo.given(**{name: options[name] for name in options_in(DemoOptions)}, fact=facts, quick=quick)
    if demo.names_help:
        check_enough_for_an_interval(seeds)
    if demo.page and demo.words and (options["workers"] or 1) > 1:
        raise InputError("a page's server has one address, so it can run only once at a time. Leave --workers out.")
    if agent is None:
        agent = model_of(demo, seeds[0]) or "pocket"
    if not demo.names_help:
        return survey_demo(demo, agent, seeds, folder.path, options)
    return audit_demo(demo, agent, seeds, folder, options)


def model_of(demo: Demo, seed: int) -> str | None:
    """Return the model that the demo loads itself, if it does. It runs until then, or until its first request."""
    nobody = StandIn(RANDOM)
    if demo.page and not demo.words:
        return None
    with tempfile.TemporaryDirectory(prefix="playlens-model-") as scratch, Runs(demo, nobody, Path(scratch)) as runs:
        report = Path(scratch, "model")
        ran = runs.once(
            DemoCondition(RANDOM, RANDOM), seed, nobody, Limits(requests=0), {"PLAYLENS_MODEL": str(report)}
        )
        if not report.exists():
            if not ran.stopped:
                runs.check(ran)
            return None
        spec = report.read_text("utf-8")
    log.info(f"The demo loads {public_spec(spec)}, so that is the agent.")
    return spec


def survey_demo(demo: Demo, agent: AgentLike, seeds: Sequence[int], folder: Path, options: dict[str, Any]) -> Audit:
    """Run the demo once, or for a few requests, and write nothing."""
    spending = Spending.parse(options)
    with (
        tempfile.TemporaryDirectory(prefix="playlens-survey-") as scratch,
        spending.in_force(),
        agent_in_use(agent, Hardware.parse(options)) as loaded,
        Runs(demo, loaded, Path(scratch)) as runs,
    ):
        asked = metered(loaded) if spending.allowance else loaded
        ran = runs.once(DemoCondition(DEMO), seeds[0], asked, Limits(demo.seconds or SURVEY_S, SURVEY_REQUESTS))
        runs.check(ran)
        found = survey_of(list(logged_requests(ran.path)), logged_choices([ran.path]))
    found = replace(found, ended=not (ran.stopped or ran.ending == "over"))
    spec = lasting_name(loaded.info)
    command = replace(demo, without=(found.suggestion or AUTO,)).command(spec, seeds)
    return Audit(folder, "survey", {"agent": spec}, str(command), {}, [], found, again=command)


def audit_demo(demo: Demo, agent: AgentLike, seeds: Sequence[int], out: OutputFolder, options: dict[str, Any]) -> Audit:
    plan, spending = _plan_of(demo, agent, seeds), Spending.parse(options)
    with out, Run(out, plan, [agent]) as run:
        with spending.in_force(), run.agent_in_use(agent, Hardware.parse(options), OF_THE_AGENT) as loaded:
            spec = lasting_name(loaded.info)
            command = demo.command(spec, seeds)
            if plan.closed:
                stored = replace(stored_audit(out.path), again=command)
                return replace(stored, steps=[check_step(stored)])
            if redact(str(command), unmistakable(loaded.secrets), guess=False) != str(command):
                raise InputError(
                    "the demo's command holds the agent's key, which the report would show. Put any other word there."
                )
            asked = metered(loaded) if spending.allowance else loaded
            conclusion, dropped = _run_trial(demo, asked, seeds, run, Parallelism.parse(options).workers)

        with_auto = replace(demo, without=(*demo.without, AUTO)).command(spec, seeds)
        game = conclusion.result(str(with_auto), dropped)
        if game.reason in WITHHELD:
            # The verdict waits for another removal, so the folder takes any, and keeps the runs that it has.
            del plan.options["without"], plan.options["cut"]
        settings = demo.identity | {"agent": public_spec(agent), "seeds": format_seeds(seeds)}
        settings |= demo.removal | demo.reading | plan.history | {"agent_info": asdict(loaded.info)}
        rows = _episodes(conclusion.played, out.writing)
        answers = [one.answered for name in (DEMO, ALONE, BLIND) for one in conclusion.played.get(name, ())]
        result = Audit(out.path, "run", settings, str(command), {UNNAMED_GAME: game}, rows, again=command)
        remedy = _step(conclusion.remedy(), spec, seeds, as_typed(out.path))
        stricter = _step(conclusion.stricter(), spec, seeds, beside(out.path, "stricter"))
        a_seed = math.ceil(sum(answers) / len(game.seeds))
        steps = steps_after(result, out.writing, first=remedy, later=stricter, requests_a_seed=a_seed)
        steps = as_run(steps, [agent], spending.max_requests)
        result = replace(result, steps=steps, requests=sum(answers) if demo.quick else None)
        clip = side_by_side([conclusion.played[name][0].path for name in (DEMO, ALONE)]) if demo.page else None
        write_audit(result, run, {UNNAMED_GAME: Exhibits(conclusion.sample_request(), clip)})
    return result


def _plan_of(demo: Demo, agent: AgentLike, seeds: Sequence[int]) -> Plan:
    """Return the plan. How the score is read is no part of it, since that changes no run."""
    page = demo.page
    files = sources_of(demo.words, page.file if page else None) + sources_of(demo.alone or ())
    if page and demo.words:
        # A server need not import the files that it serves.
        files += project_files()
    code = file_digests(set(map(Path.resolve, files)))
    options = {name: value for name, value in demo.identity.items() if name != "quick"}
    # The options have stars for secrets, so two commands can look alike there.
    commands = without_home(json.dumps([demo.words, demo.alone, page.address if page else None]))
    digest = hashlib.sha256(commands.encode()).hexdigest()[:12]
    return Plan(
        command="audit --run",
        seeds=format_seeds(seeds),
        agents=unloaded([agent]),
        quick=demo.quick,
        options=options | demo.removal | {"env": list(demo.env)},
        inputs={"a starred part of the demo's command": digest} | planned_variables(demo.env),
        code=code,
        history={"removals": [], "learnt": None},
    )


def _run_trial(
    demo: Demo, agent: Agent, seeds: Sequence[int], run: Run, workers: int | None
) -> tuple[Conclusion, dict[str, str]]:
    """Make the runs that the verdict needs. Return it, and the stand-ins that were left out."""
    folder, history = run.folder, run.plan.history
    folder.claim()
    if not folder.holds((f"{RUNS}/{DEMO}/",)):
        # What `auto` learnt goes with the runs that it was learnt from.
        history["learnt"] = None
    if kept := _count_finished(folder):
        log.info(f"Resumed: {kept:,} runs were kept.")

    def claim(names: Iterable[str]) -> None:
        folder.claim(f"{RUNS}/{name}" for name in names)

    try:
        with Runs(demo, agent, folder.writing / RUNS, workers, claim) as runs:
            return Trial(demo, agent.info.name, runs, history, folder.claim).concluded(seeds), runs.dropped
    except (PlaylensError, KeyboardInterrupt):
        if _count_finished(folder) > 1:
            say_how_to_go_on()
        raise


def _episodes(played: Played, folder: Path) -> list[dict[str, Any]]:
    return [
        {"game": UNNAMED_GAME, "condition": name, "seed": run.seed, "score": run.score, "requests": run.answered}
        | {"refused": run.refused, "path": run.path.with_suffix(LOG).relative_to(folder).as_posix()}
        for name, runs in played.items()
        for run in runs
    ]


def _step(change: tuple[str, Demo] | None, spec: str, seeds: Sequence[int], out: str) -> list[Step]:
    if change is None:
        return []
    words, changed = change
    return [Step(words, changed.command(spec, seeds).with_flags(out=out))]


def _count_finished(folder: OutputFolder) -> int:
    return len(list(folder.writing.glob(FINISHED_RUNS)))
