"""Taking help out of someone's request, wherever it stands."""

from collections.abc import Callable, Iterable
from functools import lru_cache, partial
from itertools import count
from typing import Any, Literal, NamedTuple

from playlens.demos.mentions import FIGURE, TOKEN, Handles, Mention, handles_of, mentions, named_in, sentences, tokens
from playlens.demos.patterns import Pattern
from playlens.protocol.contents import rewritten
from playlens.protocol.controls import apply_controls
from playlens.protocol.messages import ChoiceQuestion, Request, ScoreQuestion

STATE, INSTRUCTIONS, NAMES, DESCRIPTIONS = "state", "instructions", "names", "descriptions"
Kind = Literal["control", "regex", "sentences", "after", "before", "between", "naming", "words", "number"]
#: For each choice: the demo's name for each option, in its order, and what is left of that name.
Names = dict[str, dict[str, str]]


class Cut(NamedTuple):
    """One step of a removal. By its kind, `text` is:

    - `control`, `regex`: what the user typed;
    - `sentences`: words, for which a sentence goes if it names an option or describes one;
    - `after`, `before`, `between`: the tokens beside an option's name, for which its clause goes;
    - `naming`: nothing, since every clause that names an option goes;
    - `words`: tokens that go;
    - `number`: the place, from 0, of the number that goes.
    """

    kind: Kind
    text: str
    #: Where it cuts, if not everywhere, and under which key there.
    place: str | None = None
    key: str | None = None

    def __str__(self) -> str:
        return self.text if self.kind == "control" else f"cut:{self.text}"


def parse_cuts(patterns: Iterable[str]) -> tuple[Cut, ...]:
    for pattern in patterns:
        _compiled(pattern)
    return tuple(Cut("regex", pattern) for pattern in patterns)


@lru_cache(maxsize=64)
def _compiled(pattern: str) -> Pattern:
    return Pattern(pattern, "--cut", r"'Go \w+ now\.'")


def without(request: Request, cuts: Iterable[Cut]) -> tuple[Request, Names]:
    """Return what is left of a request, and of its options' names."""
    choices = {name: q for name, q in request.questions.items() if isinstance(q, ChoiceQuestion)}
    names = {name: {option: option for option in question.criteria} for name, question in choices.items()}
    for cut in cuts:
        if cut.kind == "control":
            request = apply_controls(request, [cut.text])
            continue
        request, renamed = _cut_from(request, cut)
        names = {name: {option: renamed[name][now] for option, now in names[name].items()} for name in names}
    return request, names


def _cut_from(request: Request, cut: Cut) -> tuple[Request, Names]:
    change = partial(_changed, cut, handles_of(request))
    questions, names = {}, {}
    for name, question in request.questions.items():
        criteria: Any = question.criteria
        if isinstance(question, ScoreQuestion):
            criteria = [change(DESCRIPTIONS, level) for level in criteria] if cut.kind == "regex" else criteria
        elif criteria:
            criteria = {option: change(DESCRIPTIONS, text) for option, text in criteria.items()}
        if isinstance(question, ChoiceQuestion):
            names[name] = _distinct(criteria, partial(change, NAMES))
            criteria = {names[name][option]: text for option, text in criteria.items()}
        changes = {"instructions": change(INSTRUCTIONS, question.instructions), "criteria": criteria}
        questions[name] = question.model_copy(update=changes)
    return request.model_copy(update={"state": change(STATE, request.state), "questions": questions}), names


def _distinct(options: Iterable[str], change: Callable[[str], str]) -> dict[str, str]:
    """Names that a cut empties or makes equal are numbered, so that an answer can still be told to the demo."""
    left = {option: name if (name := change(option)) == option else " ".join(name.split()) for option in options}
    taken, numbers = list(left.values()), count(1)
    for option, name in left.items():
        if not name or taken.count(name) > 1:
            left[option] = next(new for n in numbers if (new := f"{name or 'option'} {n}") not in taken)
    return left


def _changed(cut: Cut, handles: Handles, place: str, content: Any) -> Any:
    if cut.place not in (None, place):
        return content
    if cut.kind == "regex":
        return _without_matches(_compiled(cut.text), content)
    left = partial(_left_of, cut, handles, place)
    if place == NAMES:
        return left(content)
    return rewritten(content, change=lambda key, text: left(text) if cut.key in (None, key) else text)


def _without_matches(pattern: Pattern, content: Any) -> Any:
    if isinstance(content, dict):
        return {name: _without_matches(pattern, value) for name, value in content.items()}
    if isinstance(content, list):
        return [_without_matches(pattern, item) for item in content]
    if isinstance(content, str) and (left := pattern.removed_from(content)) != content:
        return left
    # JSON in a string may have escaped the very characters that are sought.
    return rewritten(content, change=lambda key, text: pattern.removed_from(text))


def _left_of(cut: Cut, handles: Handles, place: str, text: str) -> str:
    words = cut.text.split()
    if cut.kind == "words":
        left = TOKEN.sub(lambda token: "" if token[0].casefold() in words else token[0], text)
    elif cut.kind == "number":
        places = count()
        left = FIGURE.sub(lambda figure: "" if next(places) == int(cut.text) else figure[0], text)
    elif cut.kind == "sentences":
        left = "".join(part for part in sentences(text) if not is_rule(part, words, handles, place))
    else:
        left = "".join(_without_clauses(cut, handles, part) for part in sentences(text))
    # A gap would still show which option had the mark.
    return text if left == text else " ".join(left.split())


def is_rule(sentence: str, words: Iterable[str], handles: Handles, place: str) -> bool:
    """A question is no rule, nor is a goal that names no option."""
    if sentence.rstrip().endswith(("?", "？")) or set(words).isdisjoint(tokens(sentence)):
        return False
    return place == DESCRIPTIONS or bool(named_in(sentence, handles))


def takes(cut: Cut, mention: Mention) -> bool:
    beside = {"after": mention.preceding, "before": mention.following, "between": [mention.neighbours]}
    return cut.kind == "naming" or cut.text in beside[cut.kind]


def _without_clauses(cut: Cut, handles: Handles, sentence: str) -> str:
    clauses = {mention.clause for mention in mentions(sentence, handles) if takes(cut, mention)}
    return "".join(letter for at, letter in enumerate(sentence) if not any(a <= at < b for a, b in clauses))
