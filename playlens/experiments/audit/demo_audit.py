"""`audit --run`: survey someone's demo, or audit it into a folder."""

import logging
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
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
from playlens.demos.kept import FINISHED, LOG, logged_choices, logged_requests
from playlens.demos.page import side_by_side
from playlens.demos.runs import Runs
from playlens.demos.survey import AUTO, survey_of
from playlens.demos.watch import Limits
from playlens.episodes.seeds import format_seeds
from playlens.errors import InputError, PlaylensError
from playlens.experiments.audit.demo_trial import Trial, history_of
from playlens.experiments.audit.demo_verdict import BLIND
from playlens.experiments.audit.folder import RUNS, SUMMARY, hardware_as_begun, resume_audit, resume_weights
from playlens.experiments.audit.report import write_audit
from playlens.experiments.audit.result import Audit
from playlens.experiments.audit.score_table import UNNAMED_GAME
from playlens.experiments.audit.steps import steps_after
from playlens.experiments.audit.verdict import ALONE, DEMO
from playlens.output.folder import OutputFolder, say_how_to_go_on
from playlens.output.manifest import stored_object
from playlens.redaction import redact, unmistakable
from playlens.reports.steps import Step, as_run, as_typed, beside, with_flags
from playlens.runner.parallelism import Parallelism

SURVEY_S, SURVEY_REQUESTS = 30, 200

log = logging.getLogger("playlens")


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
    with (
        tempfile.TemporaryDirectory(prefix="playlens-survey-") as scratch,
        _in_use(agent, options) as loaded,
        Runs(demo, loaded, Path(scratch)) as runs,
    ):
        ran = runs.once(DemoCondition(DEMO), seeds[0], loaded, Limits(demo.seconds or SURVEY_S, SURVEY_REQUESTS))
        runs.check(ran)
        found = survey_of(list(logged_requests(ran.path)), logged_choices([ran.path]))
    found = replace(found, ended=not (ran.stopped or ran.ending == "over"))
    spec = lasting_name(loaded.info)
    command = replace(demo, without=(found.suggestion or AUTO,)).command(spec, seeds)
    return Audit(folder, "survey", {"agent": spec}, command, {}, [], found)


def audit_demo(demo: Demo, agent: AgentLike, seeds: Sequence[int], out: OutputFolder, options: dict[str, Any]) -> Audit:
    same = demo.identity | {"agent": public_spec(agent), "seeds": format_seeds(seeds)}
    settings = same | demo.removal | demo.reading
    with out:
        if _is_false_start(out, same | demo.removal):
            out.discard()
        resume_audit(out, same if _asks_for_a_change(out) else same | demo.removal)
        dtype = hardware_as_begun(out, Hardware.parse(options)).dtype
        with _in_use(agent, options | {"dtype": dtype}) as loaded:
            info, typed = loaded.info, demo.command("", seeds)
            if redact(typed, unmistakable(loaded.secrets), guess=False) != typed:
                raise InputError(
                    "the demo's command holds the agent's key, which the report would show. Put any other word there."
                )
            weights, history = resume_weights(out, info), history_of(out.begun)
            out.begin((out.begun or {}) | settings | weights | history)
            if kept := len(_finished(out)):
                log.info(f"Resumed: {kept:,} runs were kept.")

            def claim(names: Iterable[str]) -> None:
                out.claim(f"{RUNS}/{name}" for name in names)

            try:
                with Runs(demo, loaded, out.writing / RUNS, Parallelism.parse(options).workers, claim) as runs:
                    trial = Trial(demo, info.name, runs, history, lambda: out.begin((out.begun or {}) | history))
                    found = trial.concluded(seeds)
            except (PlaylensError, KeyboardInterrupt):
                if len(_finished(out)) > 1:
                    say_how_to_go_on()
                raise
        spec = lasting_name(info)
        game = found.result(replace(demo, without=(*demo.without, AUTO)).command(spec, seeds), runs.dropped)
        rows = [
            {"game": UNNAMED_GAME, "condition": name, "seed": run.seed, "score": run.score, "requests": run.answered}
            | {"refused": run.refused, "path": run.path.with_suffix(LOG).relative_to(out.writing).as_posix()}
            for name, played in found.played.items()
            for run in played
        ]
        asked = (run.answered for name in (DEMO, ALONE, BLIND) for run in found.played.get(name, ()))
        used = sum(asked) if demo.quick else None
        stored = settings | history | {"agent_info": asdict(info)}
        result = Audit(out.path, "run", stored, demo.command(spec, seeds), {UNNAMED_GAME: game}, rows, requests=used)
        remedy = _step(found.remedy(), spec, seeds, as_typed(out.path))
        stricter = _step(found.stricter(), spec, seeds, beside(out.path, "stricter"))
        steps = steps_after(result, out.writing, remedy, stricter)
        result = replace(result, steps=as_run(steps, [agent], options["max_requests"]))
        clip = demo.page and side_by_side([found.played[name][0].path for name in (DEMO, ALONE)])
        write_audit(result, out, {UNNAMED_GAME: clip} if clip else {}, {UNNAMED_GAME: found.sample_request()})
    return result


def _step(change: tuple[str, Demo] | None, spec: str, seeds: Sequence[int], out: str) -> list[Step]:
    return [Step(change[0], with_flags(change[1].command(spec, seeds), out=out))] if change else []


@contextmanager
def _in_use(agent: AgentLike, options: dict[str, Any]) -> Iterator[Agent]:
    spending = Spending.parse(options)
    with spending.in_force(), agent_in_use(agent, Hardware.parse(options)) as loaded:
        yield metered(loaded) if spending.allowance else loaded


def _finished(out: OutputFolder) -> list[Path]:
    return list((out.writing / RUNS).glob(f"*/*{FINISHED}"))


def _is_false_start(out: OutputFolder, settings: dict[str, Any]) -> bool:
    """An audit that never got past its first run holds nothing worth refusing a mended command for."""
    begun = out.begun or {}
    return (
        "run" in begun
        and any(begun.get(key) != value for key, value in settings.items() if key != "quick")
        and len(_finished(out)) <= 1
    )


def _asks_for_a_change(out: OutputFolder) -> bool:
    """Where a verdict waits for another removal, the folder takes that one too, and keeps the runs that it has."""
    game = (stored_object(out.writing / SUMMARY, "games") or {}).get(UNNAMED_GAME)
    return isinstance(game, dict) and game.get("verdict") == "inconclusive" and bool(game.get("headline"))
