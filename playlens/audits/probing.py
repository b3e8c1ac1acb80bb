"""`probe`: what an agent's answers to saved requests depend on."""

from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, field
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from strands_decider.prompting import render_content

from playlens import progress
from playlens.agents.contract import Agent
from playlens.agents.specs import AgentLike, Hardware, agent_in_use, public_spec
from playlens.audits import metrics
from playlens.audits.findings import FORMAT_VERSION, REPORT, inline_report
from playlens.audits.pages import write_page
from playlens.episodes.asking import checked_replies
from playlens.episodes.episode import likeliest
from playlens.episodes.lineup import Several
from playlens.errors import InputError, PlaylensError, shorten
from playlens.files import StrPath, absolute, check_folder, own_folder, write_json
from playlens.protocol.controls import CONTROLS, DROP, apply_controls, parse_controls
from playlens.protocol.messages import Request, confidence, probabilities_of
from playlens.protocol.saved import Columns, Saved, read_requests
from playlens.replays.recording import refuse_existing

ORIGINAL, SUMMARY = "original", "probe.json"
BATCH, EXAMPLES = 32, 5


class Reading(NamedTuple):
    """The answer to one question of one request."""

    line: int
    question: str
    answer: str
    confidence: float
    truncated: bool
    label: str | None


@dataclass(frozen=True)
class Probe:
    path: Path
    file: str
    agent: dict[str, Any]
    requests: int
    #: One per question of each request.
    answers: int
    labelled: int
    #: The lines whose requests did not fit the agent's window.
    truncated: list[int]
    conditions: dict[str, dict[str, Any]]
    readings: dict[str, list[Reading]] = field(repr=False)

    def rows(self) -> list[dict[str, Any]]:
        """One row per answer and condition, as `pandas.DataFrame` takes them."""
        return [{"condition": name} | r._asdict() for name, readings in self.readings.items() for r in readings]

    def to_dict(self) -> dict[str, Any]:
        return {"playlens": FORMAT_VERSION} | {k: v for k, v in vars(self).items() if k not in ("path", "readings")}

    def _repr_html_(self) -> str:
        return inline_report(self.path / REPORT)


def probe(
    file: StrPath,
    agent: AgentLike = "pocket",
    *,
    out: StrPath,
    question: StrPath | None = None,
    text: str | None = None,
    label: str | None = None,
    instructions: Several[str] = (),
    control: str | None = None,
    device: str | None = None,
    dtype: str | None = None,
    force: bool = False,
) -> Probe:
    """Ask saved requests as they are, under each control and with other wording, and report into `out`."""
    path, folder = absolute(file), absolute(out)
    public_spec(agent)
    Hardware.parse(device, dtype)
    controls = [*CONTROLS, *parse_controls(control)]
    changes: dict[str, Callable[[Request], Request]] = {ORIGINAL: lambda request: request}
    changes |= {name: partial(apply_controls, controls=[name]) for name in controls}
    for index, wording in enumerate([instructions] if isinstance(instructions, str) else instructions, 1):
        changes["instructions" + str(index) * (index > 1)] = partial(_reworded, instructions=wording)
    check_folder(folder)
    refuse_existing([folder / REPORT, folder / SUMMARY], force)
    saved = read_requests(path, Columns(absolute(question) if question else None, text, label))
    if label and not any(one.labels for one in saved):
        raise InputError(f"nothing in {path} has a label under {label!r}. Check --label.")
    for name in controls:
        if name.startswith(DROP) and all(changes[name](one.request) == one.request for one in saved):
            raise InputError(f"no state in {path} has the key {name[len(DROP) :]!r}. Check --control.")

    with agent_in_use(agent, device, dtype) as loaded, own_folder(folder):
        with progress.track("Probing", len(saved) * len(changes)) as task:
            readings = {name: _ask(loaded, saved, change, task) for name, change in changes.items()}
        original = readings[ORIGINAL]
        result = Probe(
            folder,
            path.name,
            asdict(loaded.info),
            len(saved),
            len(original),
            sum(reading.label is not None for reading in original),
            sorted({reading.line for reading in original if reading.truncated}),
            {name: _summary(found, original) for name, found in readings.items()},
            readings,
        )
        examples = {name: _examples(saved, original, found) for name, found in readings.items()}
        write_page(folder / REPORT, "probe.html", probe=result, agent=loaded.info, examples=examples)
        write_json(folder / SUMMARY, result.to_dict())
    return result


def _reworded(request: Request, instructions: str) -> Request:
    questions = {name: q.model_copy(update={"instructions": instructions}) for name, q in request.questions.items()}
    return request.model_copy(update={"questions": questions})


def _ask(
    agent: Agent, saved: Sequence[Saved], change: Callable[[Request], Request], task: progress.Task
) -> list[Reading]:
    readings: list[Reading] = []
    for start in range(0, len(saved), BATCH):
        chunk = saved[start : start + BATCH]
        for one, reply in zip(chunk, checked_replies(agent, [change(one.request) for one in chunk]), strict=True):
            if reply.response is None:
                raise PlaylensError(f"the agent {agent.info.spec} failed on line {one.line}: {reply.error}.")
            for name in one.request.questions:
                probabilities = probabilities_of(reply.response.answers[name])
                answer = likeliest(probabilities, probabilities, 0, len(readings))
                readings.append(
                    Reading(one.line, name, answer, confidence(probabilities), reply.truncated, one.labels.get(name))
                )
        task.advance(len(chunk))
    return readings


def _summary(readings: list[Reading], original: list[Reading]) -> dict[str, Any]:
    summary: dict[str, Any] = {
        "changed": sum(one.answer != first.answer for one, first in zip(readings, original, strict=True)),
        "truncated": sum(reading.truncated for reading in readings),
    }
    if labelled := [reading for reading in readings if reading.label is not None]:
        # Two questions may share an option's name without sharing its meaning.
        several = len({reading.question for reading in labelled}) > 1
        labels, answers = (
            [f"{r.question}: " * several + str(getattr(r, part)) for r in labelled] for part in ("label", "answer")
        )
        summary |= {
            "accuracy": metrics.accuracy(labels, answers),
            "macro_f1": metrics.macro_f1(labels, answers),
            "confusion": metrics.confusion(labels, answers),
            "thresholds": metrics.kept_by_threshold(
                [r.confidence for r in labelled], [r.label == r.answer for r in labelled]
            ),
        }
    return summary


def _examples(
    saved: Sequence[Saved], original: list[Reading], readings: list[Reading]
) -> list[tuple[int, str, str, str]]:
    states = (one.request.state for one in saved for _ in one.request.questions)
    changed = [(s, a, b) for s, a, b in zip(states, original, readings, strict=True) if a.answer != b.answer]
    return [(a.line, shorten(render_content(state), 200), a.answer, b.answer) for state, a, b in changed[:EXAMPLES]]
