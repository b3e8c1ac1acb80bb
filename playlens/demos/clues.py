"""What in a demo's requests predicts the agent's choices.

A clue points at some of a question's options. It is found on one half of the log, and checked on the other.
"""

import math
from bisect import bisect
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from statistics import quantiles
from typing import Any, NamedTuple

from playlens.demos.cuts import DESCRIPTIONS, INSTRUCTIONS, NAMES, STATE, Cut, without
from playlens.demos.mentions import FIGURE, Handles, Mention, handles_of, mentions, named_in, sentences, tokens
from playlens.protocol.contents import entries
from playlens.protocol.messages import ChoiceQuestion, NoulQuestion, Request, options_of

#: Standard scores. A log has thousands of clues, and about one in 100,000 passes both by luck.
IN_EACH_HALF, IN_ALL = 2.5, 4.2
FEWEST_HITS = 4
#: How many choices' worth of weight a rate gives to the wider rate that it is a part of.
SHRINKAGE = 2
#: An option that is foretold in fewer of the choices than this says too little by itself.
COMMON = 0.15
#: Values are tried against only the options that are chosen most, and this many of a list's items or a text's tokens.
MOST_OPTIONS, MOST_VALUES = 8, 60


class Choice(NamedTuple):
    """One answered question. A yes-or-no one is a choice between the question's name and `not` that name."""

    request: Request
    question: str
    chosen: str
    #: The same question's answer before this one in the run.
    previous: str | None

    @property
    def options(self) -> list[str]:
        asked = self.request.questions[self.question]
        return [self.question, f"not {self.question}"] if isinstance(asked, NoulQuestion) else list(options_of(asked))

    @property
    def handles(self) -> Handles:
        return handles_of(self.request, self.question)

    def texts(self) -> Iterator[tuple[str, str, Any]]:
        """Yield each value of the state and the instructions, with its place and key."""
        for place, content in ((STATE, self.request.state), (INSTRUCTIONS, self._instructions)):
            yield from ((place, key, value) for key, value in entries(content))

    def without(self, cuts: Iterable[Cut]) -> "Choice":
        request, names = without(self.request, cuts)
        renamed = names.get(self.question, {})
        return Choice(request, self.question, renamed.get(self.chosen, self.chosen), self.previous)

    @property
    def _instructions(self) -> Any:
        return self.request.questions[self.question].instructions


def choices_in(run: Iterable[tuple[Request, Mapping[str, Any]]]) -> Iterator[Choice]:
    """`run` has each request with the answers that the demo got."""
    previous: dict[str, str] = {}
    for request, answers in run:
        nouls = sorted(answer["noul"] for answer in answers.values() if answer["type"] == "noul")
        # A demo with several such questions often takes the likeliest, however unlikely.
        bar = min([0.5, *nouls[-2:-1]])
        for name, answer in answers.items():
            if answer["type"] == "noul":
                chosen = name if answer["noul"] > bar else f"not {name}"
            else:
                chosen = answer.get("choice") or max(answer["probabilities"], key=answer["probabilities"].get)
            if len((choice := Choice(request, name, chosen, previous.get(name))).options) > 1:
                yield choice
            previous[name] = chosen


class Clue(NamedTuple):
    kind: str
    place: str
    key: str = ""
    word: str = ""


#: The options that each clue points at, in one choice.
Pointers = Mapping[Clue, set[str]]


@dataclass
class Tally:
    count: int = 0
    hits: int = 0
    expected: float = 0
    variance: float = 0

    def __add__(self, other: "Tally") -> "Tally":
        return Tally(*(ours + theirs for ours, theirs in zip(vars(self).values(), vars(other).values(), strict=True)))

    @property
    def z(self) -> float:
        return (self.hits - self.expected) / math.sqrt(self.variance) if self.variance else 0

    @property
    def lift(self) -> float:
        """How much of the way from chance to always it is right. Below 0, how much of the way to never."""
        room = self.count - self.expected if self.hits >= self.expected else self.expected
        return (self.hits - self.expected) / room if room else 0


def confirmed(choices: Sequence[Choice], pointers: Sequence[Pointers]) -> dict[Clue, Tally]:
    """Return the clues that point at the chosen option, or away from it, in both halves of the log."""
    found, checked = _tallies(choices, pointers, _habits(choices))
    return {
        clue: first + second
        for clue, first in found.items()
        if (second := checked.get(clue)) and first.z * second.z > 0 and abs((first + second).z) >= IN_ALL
        if all(abs(half.z) >= IN_EACH_HALF and max(half.hits, half.expected) >= FEWEST_HITS for half in (first, second))
    }


def predicted(choices: Sequence[Choice], pointers: Sequence[Pointers]) -> float:
    """Return the lift of the first half's clues together, on the second half.

    It is that of the option which they foretell worst, since a scene that shows only when to reload is not the game.
    """
    habits, half = _habits(choices), len(choices) // 2
    weights = {
        clue: _log_odds((tally.hits + 0.5) / (tally.count + 1)) - _log_odds(tally.expected / tally.count)
        for clue, tally in _tallies(choices, pointers, habits)[0].items()
        if abs(tally.z) >= IN_EACH_HALF
    }
    foretold: defaultdict[str, Tally] = defaultdict(Tally)
    for choice, pointing, habit in zip(choices[half:], pointers[half:], habits[half:], strict=True):
        odds = {option: math.log(share) for option, share in habit.items()}
        for clue in pointing.keys() & weights.keys():
            for option in pointing[clue] & odds.keys():
                odds[option] += weights[clue]
        likeliest = max(odds, key=odds.__getitem__)
        foretold[likeliest] += Tally(1, likeliest == choice.chosen, habit[likeliest])
    whole = sum(foretold.values(), Tally())
    return min(tally.lift for tally in (whole, *foretold.values()) if tally.count >= COMMON * whole.count)


def _log_odds(share: float) -> float:
    return math.log(share / (1 - share))


def _tallies(
    choices: Sequence[Choice], pointers: Sequence[Pointers], habits: Sequence[Mapping[str, float]]
) -> list[dict[Clue, Tally]]:
    halves: list[dict[Clue, Tally]] = [defaultdict(Tally), defaultdict(Tally)]
    for index, (choice, pointing, habit) in enumerate(zip(choices, pointers, habits, strict=True)):
        for clue, options in pointing.items():
            if 0 < len(offered := options & habit.keys()) < len(habit):
                # A habit goes by an option's name, and so would swallow a mark in that name.
                share = len(offered) / len(habit) if clue.place == NAMES else sum(habit[name] for name in offered)
                tally = halves[index >= len(choices) // 2][clue]
                tally.count += 1
                tally.hits += choice.chosen in offered
                tally.expected += share
                tally.variance += share * (1 - share)
    return halves


def _habits(choices: Sequence[Choice]) -> list[dict[str, float]]:
    """Return how likely each option is by the other choices alone, given the one before.

    So a favourite option is no clue, and neither is a state that only repeats the last move.
    """
    offered: Counter[Any] = Counter()
    taken: Counter[Any] = Counter()
    for choice in choices:
        offered.update(key for option in choice.options for key in (option, (choice.previous, option)))
        taken.update([choice.chosen, (choice.previous, choice.chosen)])
    habits = []
    for choice in choices:
        rates = dict.fromkeys(choice.options, 1 / len(choice.options))
        for option in rates:
            for key in (option, (choice.previous, option)):
                others = taken[key] - (option == choice.chosen)
                rates[option] = (others + SHRINKAGE * rates[option]) / (offered[key] - 1 + SHRINKAGE)
        total = sum(rates.values())
        habits.append({option: rate / total for option, rate in rates.items()})
    return habits


def mentions_in(choice: Choice) -> Iterator[tuple[str, str, str, Mention]]:
    """Yield each mention of an option, with its place, key and sentence."""
    handles = choice.handles
    for place, key, value in choice.texts():
        for sentence in sentences(str(value)) if type(value) in (str, int) else ():
            yield from ((place, key, sentence, mention) for mention in mentions(sentence, handles))


def naming_clues(choice: Choice) -> Pointers:
    """A key, a line or a phrase points at the options that it names."""
    found: defaultdict[Clue, set[str]] = defaultdict(set)
    for place, key, _, mention in mentions_in(choice):
        near = [("after", word) for word in mention.preceding] + [("before", word) for word in mention.following]
        for kind, word in [*near, ("naming", "")]:
            found[Clue(kind, place, key, word)] |= mention.options
        if key:
            found.setdefault(Clue("first", place, key), set(mention.options))
            found[Clue("last", place, key)] = set(mention.options)
    handles = choice.handles
    for place, key, _ in choice.texts():
        if named := named_in(key, handles):
            found[Clue("key", place, family_of(key, handles))] |= named
    return found


def family_of(key: str, handles: Handles) -> str:
    """Return what keys such as `free.left` and `free.right` have in common."""
    return " ".join(token for token in tokens(key) if token.isalnum() and token not in handles)


def marking_clues(choice: Choice) -> Pointers:
    """A token, or the largest of some numbers, points at the options in whose names or descriptions it stands."""
    found: defaultdict[Clue, set[str]] = defaultdict(set)
    if not isinstance(question := choice.request.questions[choice.question], ChoiceQuestion):
        return found
    described = options_of(question)
    for place, texts in ((NAMES, {name: name for name in described}), (DESCRIPTIONS, described)):
        figures: defaultdict[int, dict[str, float]] = defaultdict(dict)
        for option, text in texts.items():
            for token in tokens(FIGURE.sub(" ", text)):
                found[Clue("words", place, word=token)].add(option)
            for index, figure in enumerate(FIGURE.findall(text)):
                figures[index][option] = float(figure)
        for index, values in figures.items():
            found |= {Clue("number", place, end, str(index)): options for end, options in _extremes(values)}
    return found


def _extremes(values: Mapping[str, float]) -> Iterator[tuple[str, set[str]]]:
    for end, extreme in (("largest", max(values.values())), ("smallest", min(values.values()))):
        yield end, {option for option, value in values.items() if value == extreme}


def value_clues(choices: Sequence[Choice]) -> list[Pointers]:
    """A value of a field points at an option. If each option has such a field, so does the largest or the smallest."""
    coarse = _coarsening(choices)
    common = {option for option, _ in Counter(choice.chosen for choice in choices).most_common(MOST_OPTIONS)}
    pointers: list[Pointers] = []
    for choice in choices:
        found: dict[Clue, set[str]] = {}
        by_option: defaultdict[tuple[str, str], dict[str, float]] = defaultdict(dict)
        seen: Counter[str] = Counter()
        handles, options = choice.handles, common.intersection(choice.options)
        for place, key, value in choice.texts():
            for part in tokens(value) if isinstance(value, str) else [value]:
                seen[key] += 1
                if seen[key] <= MOST_VALUES:
                    word = coarse(key, part)
                    said = [word, f"{seen[key]}: {word}"] if seen[key] > 1 else [word]
                    found |= {Clue("value", place, key, f"{w} → {o}"): {o} for w in said for o in options}
            if (number := _number(value)) is not None:
                for option in named_in(key, handles):
                    by_option[place, family_of(key, handles)][option] = number
        for place, key, value, option in _beside_names(choice):
            if (number := _number(value)) is not None:
                by_option[place, key][option] = number
            else:
                found.setdefault(Clue("family", place, key, str(value)), set()).add(option)
        for (place, family), values in by_option.items():
            found |= {Clue("family", place, family, end): named for end, named in _extremes(values) if len(values) > 1}
        pointers.append(found)
    return pointers


def _beside_names(choice: Choice) -> Iterator[tuple[str, str, Any, str]]:
    """Yield the values of records such as `{"name": "left", "cost": 3}`, each with its place, key and option."""
    texts, option, naming = list(choice.texts()), None, ""
    counts = Counter(key for _, key, _ in texts)
    for place, key, value in texts:
        if counts[key] > 1 and value in choice.options:
            option, naming = value, key
        elif option and key != naming and key.rpartition(".")[0] == naming.rpartition(".")[0]:
            yield place, key, value, option


def _number(value: Any) -> float | None:
    return float(value) if FIGURE.fullmatch(str(value)) else None


def _coarsening(choices: Sequence[Choice]) -> Callable[[str, Any], str]:
    """Numbers of many values count by their eighth of the range."""
    numbers: defaultdict[str, list[float]] = defaultdict(list)
    for choice in choices:
        for _, key, value in choice.texts():
            numbers[key] += map(float, FIGURE.findall(str(value)))
    edges = {key: quantiles(values, n=8) for key, values in numbers.items() if len(set(values)) > 8}

    def coarse(key: str, value: Any) -> str:
        number = _number(value)
        return f"#{bisect(edges[key], number)}" if key in edges and number is not None else str(value)

    return coarse
