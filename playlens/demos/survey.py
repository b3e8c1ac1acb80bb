"""Where someone's demo may be helping its model: what sounds like advice, and what gives the answer away."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from strands_decider.prompting import render_content

from playlens.demos.clues import Choice
from playlens.demos.cuts import DESCRIPTIONS, INSTRUCTIONS, STATE, Cut, is_rule
from playlens.demos.giveaways import BARE, PLACES, Giveaway, cuts_of, dropping, find_giveaways, telling_fields
from playlens.demos.mentions import handles_of, is_opaque, named_in, sentences, tokens
from playlens.errors import shorten
from playlens.protocol.contents import entries
from playlens.protocol.controls import DROP
from playlens.protocol.messages import Request, ScoreQuestion, options_of, to_wire

AUTO = "auto"
ADVICE = re.compile(
    r"(?<![a-z])(advi[cs]e\w*|hints?|recommend\w*|suggest\w*|best|optimal|ideal|correct|should|must|prefer\w*|tips?"
    r"|good|bad|fatal|safe(st)?|unsafe|deadly|avoid|clears?|crash(es)?|dies?|survives?)(?![a-z])"
)
#: No fact of a game goes by these names.
PLAIN_ADVICE = re.compile(r"advi[cs]|hint|recommend|suggest|optimal|(?<![a-z])tips?(?![a-z])", re.IGNORECASE)
#: Nor does a field that goes by these, if it predicts the choice.
_THE_ANSWER = re.compile(rf"{PLAIN_ADVICE.pattern}|(?<![a-z])(best|correct|ideal)(?![a-z])", re.IGNORECASE)
RULE_WORDS = frozenset(["if", "when", "whenever", "unless", "otherwise", "always", "never", "should"])
NAMES_OPTION = "it names one of the options, which a plain fact may do too"
MOST_KEYS = 200


@dataclass(frozen=True)
class Survey:
    requests: int
    #: The first of them.
    request: dict[str, Any]
    #: Each key of the states, as `drop:` names it, with why it looks like advice if it does.
    keys: dict[str, str | None]
    #: The descriptions that look like advice, by option, and the lines of advice that only a cut can remove alone.
    descriptions: dict[str, str]
    lines: list[str]
    #: A value for --without, or nothing. It leaves out the doubtful keys, which may be the game's own facts.
    suggestion: str
    #: What names or marks the chosen option, and the keys of few values that predict it.
    giveaways: list[str] = field(default_factory=list)
    fields: list[str] = field(default_factory=list)
    #: False if the survey had seen enough before the demo ended.
    ended: bool = True


def survey_of(requests: Sequence[Request], choices: Sequence[Choice] = ()) -> Survey:
    reasons: defaultdict[str, Counter[str | None]] = defaultdict(Counter)
    lines: dict[str, None] = {}
    sure: set[str] = set()
    for request in requests:
        values = list(_keys(request.state))
        counts = Counter(key for key, _ in values)
        for key, value in values:
            names_one = counts[key] == 1 and isinstance(value, str) and len(named_in(value, handles_of(request))) == 1
            reasons[key][_reason(key, value, names_one)] += 1
            if (names_one and _advises(f"{key} {value}")) or (_is_plain_advice(key) and not isinstance(value, float)):
                sure.add(key)
        said = [text for key, text in entries(request.state) if not key and isinstance(text, str)]
        said += [render_content(question.instructions) for question in request.questions.values()]
        lines |= dict.fromkeys(shorten(text, 120) for text in said if _advises(text) and "?" not in text[-1:])
    keys = {key: _commonest(found) for key, found in list(reasons.items())[:MOST_KEYS]}
    # A description that changes from one request to the next was worked out by code.
    described = _descriptions(requests)
    suspects = {name: [t for t in texts if t and (len(texts) > 1 or _advises(t))] for name, texts in described.items()}
    descriptions = {name: shorten(max(texts, key=_advises), 120) for name, texts in suspects.items() if texts}
    controls = [BARE.text] if descriptions and not all(map(is_opaque, described)) else []
    controls += [DROP + key for key in keys if key in sure and "+" not in key]
    giveaways, fields = given_away(choices)
    if any(str(cut) not in controls for cut in cuts_of(giveaways)):
        controls.append(AUTO)
    found = [in_words(giveaway) for giveaway in giveaways]
    first = to_wire(requests[0])
    return Survey(len(requests), first, keys, descriptions, list(lines)[:5], "+".join(controls), found, fields)


def in_words(giveaway: Giveaway) -> str:
    if giveaway.share is None:
        return f"{giveaway.what}, for sounding like advice"
    return f"{giveaway.what}, pointing to the chosen option {giveaway.share:.0%} of the time"


def given_away(choices: Sequence[Choice]) -> tuple[list[Giveaway], list[str]]:
    """Return the giveaways, and the other fields that predict the choice.

    A field that calls itself advice or the best is a giveaway, though it names no option.
    """
    found = find_giveaways(choices)
    left = [choice.without(cuts_of(found)) for choice in choices]
    fields = telling_fields(left)
    said = {(key, str(value)) for choice in left for _, key, value in choice.texts() if key in fields}
    advising = sorted({key for key, value in said if _THE_ANSWER.search(" ".join(tokens(f"{key} {value}")))})
    return [*found, *(dropping(key, fields[key]) for key in advising)], [key for key in fields if key not in advising]


def help_in(choices: Sequence[Choice], facts: Collection[str]) -> list[Giveaway]:
    """Return what `--without auto` removes: the giveaways, and then what still sounds like advice."""
    found = [replace(g, plain=_is_plainly_help(g)) for g in given_away(choices)[0] if not g.is_among(facts)]
    for search in (_advising_keys, _labels, _rules):
        left = [choice.without(cuts_of(found)).request for choice in choices]
        found += [giveaway for giveaway in search(left) if not giveaway.is_among(facts)]
    return found


def _is_plainly_help(giveaway: Giveaway) -> bool:
    if giveaway.cuts == (BARE,):
        return _advises(giveaway.example)
    return giveaway.share is not None and bool(
        _THE_ANSWER.search(" ".join(tokens(f"{giveaway.name} {giveaway.example}")))
    )


def _advising_keys(requests: Sequence[Request]) -> Iterator[Giveaway]:
    found: dict[str, Giveaway] = {}
    for request in requests:
        for place, content in _contents(request):
            for key, value in _keys(content):
                # A pole's tip is a number, and a riddle's hint may be the game.
                plain, names = _is_plain_advice(key), bool(named_in(str(value), handles_of(request)))
                if isinstance(value, str) and (plain or (_advises(key) and names)):
                    found.setdefault(key, dropping(key, place, plain=plain and names))
    return iter(found.values())


def _labels(requests: Sequence[Request]) -> Iterator[Giveaway]:
    described = _descriptions(requests)
    labels = [text for texts in described.values() if len(texts) > 1 for text in texts if _advises(text)]
    if labels and not all(map(is_opaque, described)):
        example = shorten(labels[0], 80)
        yield Giveaway(f"labels such as “{example}” in {PLACES[DESCRIPTIONS]}", (BARE,), example, example, plain=True)


def _rules(requests: Sequence[Request]) -> Iterator[Giveaway]:
    """Find the sentences that say when to take an option, or which one is best."""
    words: defaultdict[str, set[str]] = defaultdict(set)
    examples: dict[str, str] = {}
    for request in requests:
        handles, described = handles_of(request), _descriptions([request])
        texts = [(place, str(text)) for place, content in _contents(request) for _, text in entries(content)]
        if not all(map(is_opaque, described)):
            texts += [(DESCRIPTIONS, text) for found in described.values() for text in found]
        for place, sentence in ((place, sentence) for place, text in texts for sentence in sentences(text)):
            said = set(tokens(sentence))
            # "Pick the best of left and right" is a goal, and a description may well say what a move avoids.
            singles_out = place != DESCRIPTIONS and len(named_in(sentence, handles)) < len(described)
            telling = said & RULE_WORDS or set(filter(ADVICE.fullmatch if singles_out else _is_plain_advice, said))
            if is_rule(sentence, telling, handles, place):
                words[place] |= telling
                examples.setdefault(place, shorten(sentence.strip(), 80))
    for place, example in examples.items():
        cut = Cut("sentences", " ".join(sorted(words[place])), place)
        yield Giveaway(
            f"sentences such as “{example}” in {PLACES[place]}", (cut,), example, example, plain=place != STATE
        )


def _contents(request: Request) -> list[tuple[str, Any]]:
    return [(STATE, request.state), *((INSTRUCTIONS, question.instructions) for question in request.questions.values())]


def _descriptions(requests: Sequence[Request]) -> dict[str, dict[str, None]]:
    described: defaultdict[str, dict[str, None]] = defaultdict(dict)
    for question in (question for request in requests for question in request.questions.values()):
        if question.criteria and not isinstance(question, ScoreQuestion):
            for name, text in options_of(question).items():
                described[name][text] = None
    return described


def _keys(content: Any) -> Iterator[tuple[str, Any]]:
    """All that stands under a key which sounds like advice counts as that key."""
    for key, value in entries(content):
        parts = key.split(".")
        depth = next((index + 1 for index, part in enumerate(parts) if _advises(part)), len(parts))
        if key:
            yield ".".join(parts[:depth]), value


def _reason(key: str, value: Any, names_one: bool) -> str | None:
    if _advises(key):
        return "its name sounds like advice"
    if isinstance(value, str) and _advises(value):
        return f"it says {shorten(value, 60)!r}"
    return NAMES_OPTION if names_one else None


def _commonest(reasons: Counter[str | None]) -> str | None:
    return next((reason for reason, _ in reasons.most_common() if reason), None)


def _is_plain_advice(text: str) -> bool:
    return bool(PLAIN_ADVICE.search(text)) or "should" in tokens(text)


def _advises(text: str) -> bool:
    return bool(ADVICE.search(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", text).replace("_", " ").lower()))
