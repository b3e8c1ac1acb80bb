"""`verify --run`: run someone's demo again on an audit's logged answers, and make its verdict afresh."""

import json
import tempfile
from collections import Counter, defaultdict, deque
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from playlens.agents.contract import Agent, AgentInfo
from playlens.demos.conditions import DemoCondition, DemoRelay, StandIn, digest
from playlens.demos.demo import Demo
from playlens.demos.kept import LOG, DemoRun, logged, request_in, stem_of
from playlens.demos.runs import Runs
from playlens.demos.score import Printed
from playlens.demos.survey import AUTO
from playlens.demos.watch import GRACE_S, Limits
from playlens.episodes.seeds import parse_seeds
from playlens.errors import InputError
from playlens.experiments.audit.demos.trial import Trial, learnt_from
from playlens.experiments.audit.evidence import DEMO
from playlens.experiments.audit.folder import RUNS, SUMMARY
from playlens.experiments.audit.games.check import NOT_COMPARED
from playlens.experiments.audit.result import FORMAT_VERSION, UNNAMED_GAME, GameAudit
from playlens.experiments.summary_check import Differs, Findings, check_same, check_summary
from playlens.files import stored_object
from playlens.formatting import listed, number
from playlens.legacy.summaries import Lacks, upgraded_audit
from playlens.protocol.forced import open_part
from playlens.protocol.messages import Reply, Request, Response, fault_in_reply, probabilities_of, to_wire
from playlens.replays.answer_check import CHANGED_CHOICES, TOLERANCES, dtype_of, gap, other_choice
from playlens.replays.verifier import Verification

#: The parts of `outside` that are words, which may change between releases.
WORDS = ("score_line", "removed", "giveaways", "facts", "fields", "remedy")
AGAIN = "Audit it again, with --force or into another folder"


def check_demo(folder: Path, commands: dict[str, Any], agent: Agent | None, workers: int | None) -> Verification:
    """Only `commands` are run, which are the reader's own. With `agent`, each answer is also asked again."""
    settings, demo = stored_object(folder / SUMMARY, "settings") or {}, Demo.given(**commands)
    if bool(settings.get("page")) != bool(demo.page):
        raise InputError(
            "this audit is of a web page. Give yours with --page."
            if settings.get("page")
            else "this audit is of no web page. Leave --page out."
        )
    if settings.get("alone") and not demo.alone:
        raise InputError(
            "this audit ran a second command, with the demo's own help off. Give yours with --alone COMMAND."
        )
    if demo.alone and not settings.get("alone"):
        raise InputError("this audit ran no second command. Leave --alone out.")
    who = ["that the agent gave the logged answers"]
    findings = Findings(
        "the verdict, made again by running the demo",
        ["every request and score of the demo", "the answers that had no model", "the verdict", *who * bool(agent)],
        [
            *who * (not agent),
            "that no seed was left out",
            "its sentences and notes, and its copies in the page and CSV",
        ],
    )
    found = check_summary(
        folder / SUMMARY, FORMAT_VERSION, findings, partial(_check, folder, commands, agent, workers, findings)
    )
    return replace(found, answers_checked=found.ok and agent is not None)


def _check(
    folder: Path,
    commands: dict[str, Any],
    agent: Agent | None,
    workers: int | None,
    findings: Findings,
    stored: dict[str, Any],
) -> None:
    stored, lacks = upgraded_audit(stored)
    settings, (game,) = stored["settings"], stored["games"].values()
    said = {
        key: settings[key]
        for key in ("without", "cut", "fact", "lower_is_better", "quick", "redirect", "click", "seconds")
        if settings.get(key) is not None
    }
    demo = Demo.given(**commands, **said, score=settings["score"])
    info = AgentInfo(**settings["agent_info"] | {"served": None})
    # The reader's own --alone may be written otherwise than the author's.
    removals = [
        [cuts, demo.removal["alone"] if other == settings.get("alone") else other]
        for cuts, other in settings["removals"]
    ]
    history = {"removals": removals, "learnt": settings["learnt"]}

    def refuse() -> None:
        raise Differs(f"it lacks the runs that its settings call for. {AGAIN}")

    with (
        tempfile.TemporaryDirectory(prefix="playlens-verify-") as scratch,
        _Reruns(demo, agent, Path(scratch), workers, folder / RUNS, info) as runs,
    ):
        found = Trial(demo, info.name, runs, history, refuse).concluded(parse_seeds(settings["seeds"]))
        if AUTO in demo.without:
            seeds = parse_seeds(history["learnt"]["seeds"])
            runs.get([DemoCondition(DEMO)], seeds)
            logs = [folder / RUNS / stem_of(DemoCondition(DEMO), seed) for seed in seeds]
            if learnt_from(demo, logs) != list(found.learnt):
                raise Differs("what it says that auto removed is not what auto finds in its logs")
        made = found.result("", runs.dropped)
    runs.check_close_calls()
    _compare(made, game, lacks[UNNAMED_GAME])
    assert made.outside is not None
    findings.played = f"the verdict on {info.name}, made again by running the demo: {made.verdict}. {made.sentence}"
    findings.authors_word += [f"that the score is the one in lines such as {made.outside.score_line!r}"]
    findings.authors_word += ["how many requests each run had time for"] * bool(demo.seconds)
    findings.authors_word += ["that lower scores are better"] * made.outside.lower_is_better
    findings.authors_word += [f"that this is help: {listed(made.outside.removed)}"] if made.outside.removed else []
    findings.authors_word += [f"that this is plain fact: {listed(made.outside.facts)}"] if made.outside.facts else []
    if made.sentence != game["sentence"] and not lacks[UNNAMED_GAME].reason:
        findings.warnings.append(f"its sentence is not the one that the runs give: {made.sentence}")


def _compare(made: GameAudit, stored: dict[str, Any], lacks: Lacks) -> None:
    remade = json.loads(json.dumps(made.to_dict()))
    if not lacks.stand_ins:
        return check_same(remade, stored, (*NOT_COMPARED, *WORDS, *lacks.keys), f"games.{UNNAMED_GAME}", "runs")
    if made.verdict != stored["verdict"]:
        raise Differs(f"its verdict is {stored['verdict']!r}, but by today's rules it is {made.verdict}. {AGAIN}")
    if stored.get("outside") or stored["code_kept"] is not None:
        raise Differs("it lacks the settings of its runs")
    kept = {key: remade[key] for key in ("seeds", "kept", "interval")}
    kept["scores"] = {name: remade["scores"][name] for name in stored["scores"]}
    return check_same(kept, {key: stored[key] for key in kept}, (), f"games.{UNNAMED_GAME}", "runs")


class _Reruns(Runs):
    """Runs in a scratch folder, each of which must be the one that the audit has kept."""

    def __init__(
        self, demo: Demo, judge: Agent | None, scratch: Path, workers: int | None, kept: Path, claimed: AgentInfo
    ) -> None:
        super().__init__(demo, judge or StandIn("the log"), scratch, workers)
        self._judge, self._kept = judge, kept
        # The author writes the folder, so its precision counts only for an agent that has one.
        sides = (claimed, judge.info) if judge and judge.info.dtype else (judge.info if judge else claimed,)
        self._dtype = max(map(dtype_of, sides), key=TOLERANCES.__getitem__)
        self._agents: list[_Logged] = []

    def _agent_for(self, condition: DemoCondition, seed: int) -> Agent:
        if not (path := self._kept / stem_of(condition, seed)).with_suffix(LOG).is_file():
            raise Differs(f"it lacks {RUNS}/{stem_of(condition, seed)}{LOG}. {AGAIN}")
        agent = _Logged(path, DemoRelay(condition, seed, self._secrets), self._judge, TOLERANCES[self._dtype])
        self._agents.append(agent)
        return agent

    def _limits(self, condition: DemoCondition, seed: int) -> Limits:
        """The clock would stop a run elsewhere on this machine, so its log says how far it goes."""
        limits, kept = super()._limits(condition, seed), self._kept / stem_of(condition, seed)
        if not self._demo.seconds:
            return limits
        # The author may not cut a stand-in short of what the demo as shown had.
        requests = limits.requests if condition.stand_in and limits.requests else sum(1 for _ in logged(kept))
        return Limits(requests=requests, idle_s=self._demo.seconds + GRACE_S)

    def _scored(self, condition: DemoCondition, seed: int) -> DemoRun:
        kept, name = self._kept / stem_of(condition, seed), f"{RUNS}/{stem_of(condition, seed)}"
        run = super()._scored(condition, seed)
        # An answer with no model is made afresh, and needs no log.
        if kept.with_suffix(LOG).is_file():
            ours, theirs = (_exchanges(path) for path in (run.path, kept))
            if ours != theirs:
                what = "requests" if Counter(r for r, _ in ours) != Counter(r for r, _ in theirs) else "answers"
                raise Differs(
                    f"{name} has other {what} than this command gives. Only a demo that repeats can be checked"
                )
            if (said := Printed.of(kept).score(self._pattern)) is None or said.value != run.score:
                raise Differs(
                    f"{name} has {number(said.value) if said else 'no score'}, but the demo scores {number(run.score)}"
                )
        return run

    def check_close_calls(self) -> None:
        """A forger could stay within the tolerance, and still decide every near tie."""
        compared, changed = (sum(getattr(agent, count) for agent in self._agents) for count in ("compared", "changed"))
        if changed > CHANGED_CHOICES[self._dtype] * compared:
            raise Differs(
                f"the agent prefers another option than the logged one in {changed:,} of {compared:,} answers"
            )


def _exchanges(path: Path) -> list[tuple[str, str]]:
    """A demo's threads may ask in any order."""
    return sorted((digest(line["request"]), digest((line["response"] or {}).get("answers"))) for line in logged(path))


class _Logged(Agent):
    """Gives the answers that one run's log holds."""

    def __init__(self, path: Path, relay: DemoRelay, judge: Agent | None, tolerance: float) -> None:
        self.info, self._judge, self._tolerance = AgentInfo("the check"), judge, tolerance
        self._replies: defaultdict[str, deque[Reply]] = defaultdict(deque)
        self.compared = self.changed = 0
        for line in logged(path):
            if asked := open_part(relay.inward(request_in(line)).request):
                given = line["given" if relay.changes_answers else "response"] if line["response"] else None
                reply = Reply(Response.model_validate(given)) if given else Reply(error=line["error"], refused=True)
                self._replies[digest(to_wire(asked))].append(reply)

    def answer(self, requests: Sequence[Request]) -> list[Reply]:
        return [self._reply(request) for request in requests]

    def _reply(self, request: Request) -> Reply:
        if not (waiting := self._replies[digest(to_wire(request))]):
            return Reply(error="the demo made a request that the log does not have")
        reply = waiting.popleft()
        if reply.response and (fault := fault_in_reply(request, reply)):
            return Reply(error=f"the log has no valid answer: {fault}")
        if not self._judge:
            return reply
        (now,) = self._judge.answer([request])
        if not (now.response and reply.response):
            return (
                reply
                if now.refused and reply.refused
                else Reply(error=now.error or "the agent answers what the log has as refused")
            )
        for name in request.questions:
            ours, theirs = (probabilities_of(r.answers[name]) for r in (now.response, reply.response))
            # The demo also gets these, and each can move a few times as far as a probability.
            figures = [
                (getattr(now.response.answers[name], f, 0), getattr(reply.response.answers[name], f, 0))
                for f in ("score", "confidence")
            ]
            if gap(ours, theirs) > self._tolerance or any(
                abs(a - b) > 2 * len(ours) * self._tolerance for a, b in figures
            ):
                return Reply(error=f"{self._judge.info.name} does not give the logged answer")
            self.compared += 1
            self.changed += other_choice(ours, theirs)
        return reply
