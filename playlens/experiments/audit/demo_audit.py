"""`audit --run`: play someone's demo as it is, without its help, on random answers and blind."""

import logging
import re
import shlex
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from playlens import progress
from playlens.agents.bundled import lasting_name
from playlens.agents.contract import Agent
from playlens.agents.hardware import Hardware
from playlens.agents.kinds import AgentLike, public_spec
from playlens.agents.loading import agent_in_use, load_on
from playlens.agents.metered import metered
from playlens.agents.spending import Spending
from playlens.demos.program import SEED, Program, parse_command
from playlens.demos.runs import LOG, DemoCondition, DemoRun, Runs, files_of, logged_requests
from playlens.demos.score import parse_pattern
from playlens.demos.survey import survey_of
from playlens.episodes.seeds import format_seeds
from playlens.errors import InputError, PlaylensError, check_range, shorten
from playlens.experiments.audit.demo_conclusion import BLIND, RANDOM, conclude, sample_request
from playlens.experiments.audit.folder import RUNS, begin_audit, hardware_as_begun, resume_audit
from playlens.experiments.audit.report import write_audit
from playlens.experiments.audit.result import Audit
from playlens.experiments.audit.score_table import UNNAMED_GAME
from playlens.experiments.audit.verdict import ALONE, DEMO
from playlens.files import without_home
from playlens.output.folder import OutputFolder, say_how_to_go_on
from playlens.protocol.controls import DROP, apply_controls, parse_controls

TIMEOUT_S = 600
#: A second run on random answers, made only if nothing else shows whether a seed repeats its game.
AGAIN = "again"
_SECRET = re.compile(r"((?:key|token|secret|password)=|-[\w-]*(?:key|token|secret|password) )[^\s'&]+", re.IGNORECASE)

log = logging.getLogger("playlens")


@dataclass(frozen=True)
class Demo:
    words: list[str]
    without: tuple[str, ...]
    score: str | None
    timeout_s: float

    @classmethod
    def given(cls, run: str | Sequence[str], without: str | None, score: str | None, timeout: float | None) -> "Demo":
        check_range("--timeout", timeout := TIMEOUT_S if timeout is None else timeout, 0.1, 10**6)
        parse_pattern(score)
        return cls(parse_command(run), parse_controls(without), score, timeout)

    @property
    def shown(self) -> str:
        """A report is for sharing, so this has stars for what looks like a secret."""
        typed = shlex.join(self.words).replace(f"'{SEED}'", SEED)
        return without_home(_SECRET.sub(r"\1***", re.sub(r"://[^/?#\s]*@", "://***@", typed)))

    def command(self, agent: str, seeds: Sequence[int], without: str) -> str:
        flags = {"run": self.shown, "agent": agent, "without": without}
        flags |= {"score": self.score or "", "seeds": format_seeds(seeds)}
        flags |= {"timeout": f"{self.timeout_s:g}" if self.timeout_s != TIMEOUT_S else "", "out": "audit"}
        return shlex.join(
            ["playlens", "audit", *(w for name, value in flags.items() if value for w in (f"--{name}", value))]
        )


def survey_demo(demo: Demo, agent: AgentLike, seeds: Sequence[int], folder: Path, options: dict[str, Any]) -> Audit:
    """Run the demo once, and write nothing."""
    with (
        tempfile.TemporaryDirectory(prefix="playlens-survey-") as scratch,
        _ready(demo, agent, options) as (loaded, program),
    ):
        path = Runs(program, Path(scratch), None).run(DemoCondition(DEMO, loaded), seeds[0])
        found = survey_of(list(logged_requests(path)))
    spec = lasting_name(loaded.info)
    return Audit(
        folder, "survey", {"agent": spec}, demo.command(spec, seeds, found.suggestion or "bare"), {}, [], found
    )


def audit_demo(demo: Demo, agent: AgentLike, seeds: Sequence[int], out: OutputFolder, options: dict[str, Any]) -> Audit:
    settings = {"run": demo.shown, "agent": public_spec(agent), "without": "+".join(demo.without)}
    settings |= {"seeds": format_seeds(seeds)}
    with out:
        if _is_false_start(out, settings):
            out.discard()
        resume_audit(out, settings)
        dtype = hardware_as_begun(out, Hardware.parse(options)).dtype
        with _ready(demo, agent, options | {"dtype": dtype}) as (loaded, program):
            info, chance = loaded.info, load_on(Hardware(), "random")
            begin_audit(out, settings, info)
            runs = Runs(program, out.writing / RUNS, parse_pattern(demo.score))
            conditions = [DemoCondition(DEMO, loaded), DemoCondition(ALONE, loaded, demo.without)]
            conditions += [DemoCondition(RANDOM, chance), DemoCondition(BLIND, loaded, (BLIND,))]
            names = [*(condition.name for condition in conditions), AGAIN]
            out.claim(f"{RUNS}/{file}" for name in names for seed in seeds for file in files_of(name, seed))
            played = _play(runs, conditions, seeds, demo)
            repeats = any(SEED in word for word in demo.words) and _repeats(runs, played, chance)
        game = conclude(played, demo.without, info.name, repeats)
        rows = [
            {"game": UNNAMED_GAME, "condition": name, "seed": run.seed, "score": run.score, "requests": run.answered}
            | {"refused": run.refused, "path": run.path.with_suffix(LOG).relative_to(out.writing).as_posix()}
            for name, found in played.items()
            for run in found
        ]
        command = demo.command(lasting_name(info), seeds, settings["without"])
        result = Audit(out.path, "run", settings | {"agent_info": asdict(info)}, command, {UNNAMED_GAME: game}, rows)
        write_audit(result, out, {}, {UNNAMED_GAME: sample_request(played[DEMO][0], demo.without)})
    return result


@contextmanager
def _ready(demo: Demo, agent: AgentLike, options: dict[str, Any]) -> Iterator[tuple[Agent, Program]]:
    spending = Spending.parse(options)
    with (
        spending.in_force(),
        agent_in_use(agent, Hardware.parse(options)) as loaded,
        closing(Program(demo.words, demo.timeout_s, loaded.secrets)) as program,
    ):
        yield metered(loaded) if spending.allowance else loaded, program


def _play(runs: Runs, conditions: list[DemoCondition], seeds: Sequence[int], demo: Demo) -> dict[str, list[DemoRun]]:
    played: dict[str, list[DemoRun]] = {condition.name: [] for condition in conditions}
    work = [(condition, seed) for seed in seeds for condition in conditions]
    if kept := sum(runs.is_finished(condition.name, seed) for condition, seed in work):
        log.info(f"Resumed: {kept:,} of {len(work):,} runs were kept.")
    with progress.track("Running the demo", len(work), kept) as task:
        for index, (condition, seed) in enumerate(work):
            new = not runs.is_finished(condition.name, seed)
            try:
                played[condition.name].append(run := runs.get(condition, seed))
            except (PlaylensError, KeyboardInterrupt):
                if index:
                    say_how_to_go_on()
                raise
            if not index:
                _check_something_is_removed(run, demo.without)
                log.info(
                    f"The first run made {run.answered:,} requests, and its score is {run.score:g}, from: {run.line}"
                )
            if index + 1 == 2 * len(conditions) and all(r.score == r.seed for found in played.values() for r in found):
                raise InputError(
                    "the number that was read as the score is the seed. Name the score with --score REGEX."
                )
            task.advance(new)
    return played


def _check_something_is_removed(run: DemoRun, without: Sequence[str]) -> None:
    """An experiment that changes nothing would read as a finding."""
    requests = list(logged_requests(run.path))
    for control in without:
        if control.startswith(DROP) and all(apply_controls(request, [control]) == request for request in requests):
            keys = shorten(", ".join(survey_of(requests).keys), 200)
            found = f"The keys are: {keys}" if keys else "The states are text, which has no keys"
            raise InputError(f"{control} removes nothing from the demo's first game. {found}. Change --without.")


def _repeats(runs: Runs, played: dict[str, list[DemoRun]], chance: Agent) -> bool:
    """Return whether a seed gives the same game each time.

    A game's first request comes before any answer could change it.

    Where every game opens alike, or threads may have raced to ask first, one is played again on the same answers.
    """
    openings = [{tuple(run.digests()[:1]) for run in same_seed} for same_seed in zip(*played.values(), strict=True)]
    if all(len(found) == 1 for found in openings) and len(set().union(*openings)) > 1:
        return True
    longest = max(played[RANDOM], key=lambda run: run.answered)
    return sorted(runs.get(DemoCondition(AGAIN, chance), longest.seed).digests()) == sorted(longest.digests())


def _is_false_start(out: OutputFolder, settings: dict[str, str]) -> bool:
    """An audit that never got past its first run holds nothing worth refusing a mended command for."""
    begun = out.begun or {}
    return "run" in begun and not settings.items() <= begun.items() and not (out.writing / RUNS / ALONE).exists()
