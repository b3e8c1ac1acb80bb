"""Where someone's demo may be helping its model, as far as its requests show."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from strands_decider.prompting import render_content

from playlens.errors import shorten
from playlens.protocol.controls import DROP
from playlens.protocol.messages import ChoiceQuestion, Request, ScoreQuestion, options_of, to_wire

ADVICE = re.compile(
    r"(?<![a-z])(advi[cs]e\w*|hints?|recommend\w*|suggest\w*|best|optimal|ideal|correct|should|must|prefer\w*|tips?"
    r"|good|bad|fatal|safe(st)?|unsafe|deadly|avoid|clears?|crash(es)?|dies?|survives?)(?![a-z])"
)
PLAIN_ADVICE = re.compile(r"advi[cs]|hint|recommend|suggest|optimal|should|(?<![a-z])tips?(?![a-z])", re.IGNORECASE)
NAMES_OPTION = "it names one of the options, which a plain fact may do too"
MOST_KEYS, DEEPEST_KEY = 200, 4


@dataclass(frozen=True)
class Survey:
    requests: int
    #: The first of them.
    request: dict[str, Any]
    #: Each key of the states, as `drop:` names it, with why it looks like advice if it does.
    keys: dict[str, str | None]
    #: The descriptions that look like advice, by option, and the lines of advice that no control can remove alone.
    descriptions: dict[str, str]
    lines: list[str]
    #: A value for --without, or nothing. It leaves out the doubtful keys, which may be the game's own facts.
    suggestion: str


def survey_of(requests: Sequence[Request]) -> Survey:
    reasons: defaultdict[str, Counter[str | None]] = defaultdict(Counter)
    described: defaultdict[str, dict[str, None]] = defaultdict(dict)
    lines: dict[str, None] = {}
    sure: set[str] = set()
    for request in requests:
        questions = [q for q in request.questions.values() if not isinstance(q, ScoreQuestion)]
        names = {name.lower() for q in questions if isinstance(q, ChoiceQuestion) for name in q.criteria}
        for key, value in _entries(request.state):
            reasons[key][_reason(key, value, names)] += 1
            said = isinstance(value, str) and _advises(f"{key} {value}") and _names_one(value, names)
            sure |= {key} if said or PLAIN_ADVICE.search(key) else set()
        for question in filter(lambda q: q.criteria, questions):
            for name, text in options_of(question).items():
                described[name][text] = None
        if isinstance(request.state, str):
            lines |= dict.fromkeys(shorten(line, 120) for line in request.state.splitlines() if _advises(line))
        asked = (render_content(question.instructions) for question in request.questions.values())
        lines |= dict.fromkeys(shorten(text, 120) for text in asked if _advises(text) and "?" not in text[-1:])
    keys = {key: _commonest(found) for key, found in list(reasons.items())[:MOST_KEYS]}
    # A description that changes from one request to the next was worked out by code.
    suspects = {name: [t for t in texts if t and (len(texts) > 1 or _advises(t))] for name, texts in described.items()}
    descriptions = {name: shorten(max(texts, key=_advises), 120) for name, texts in suspects.items() if texts}
    controls = ["bare"] if descriptions else []
    controls += [DROP + key for key in keys if key in sure and "+" not in key]
    return Survey(len(requests), to_wire(requests[0]), keys, descriptions, list(lines)[:5], "+".join(controls))


def _entries(state: Any, prefix: str = "", depth: int = 1) -> Iterator[tuple[str, Any]]:
    for item in state if isinstance(state, list) else [state]:
        for key, value in item.items() if isinstance(item, dict) else ():
            inner = list(_entries(value, f"{prefix}{key}.", depth + 1)) if depth < DEEPEST_KEY else []
            yield from inner if inner and not _advises(key) else [(prefix + key, value)]


def _reason(key: str, value: Any, options: set[str]) -> str | None:
    if _advises(key):
        return "its name sounds like advice"
    if not isinstance(value, str):
        return None
    if _advises(value):
        return f"it says {shorten(value, 60)!r}"
    return NAMES_OPTION if _names_one(value, options) else None


def _names_one(text: str, options: set[str]) -> bool:
    return len(options.intersection(re.findall(r"\w+", text.lower()))) == 1


def _commonest(reasons: Counter[str | None]) -> str | None:
    return next((reason for reason, _ in reasons.most_common() if reason), None)


def _advises(text: str) -> bool:
    return bool(ADVICE.search(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", text).replace("_", " ").lower()))
