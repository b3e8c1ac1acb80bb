"""What gives the answer away in a demo's requests, and the cuts that remove it."""

from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, cast

from playlens.demos import clues
from playlens.demos.clues import Choice, Clue, Tally
from playlens.demos.cuts import DESCRIPTIONS, INSTRUCTIONS, NAMES, STATE, Cut, Kind, takes
from playlens.demos.mentions import is_opaque, named_in, tokens
from playlens.errors import shorten
from playlens.protocol.controls import DROP
from playlens.protocol.messages import options_of

PLACES = {
    STATE: "the state",
    INSTRUCTIONS: "the instructions",
    NAMES: "the options' names",
    DESCRIPTIONS: "the options' descriptions",
}
OWN_KEYS = "the options' own keys"
BARE = Cut("control", "bare")
#: An agent that follows a tip only now and then may still owe its whole gain to it.
LEAST_LIFT = 0.1
#: The lifts from which a field predicts the choice, and from which the rest of a request still shows the game.
PREDICTS_FROM, SHOWS_FROM = 0.5, 1 / 3
MOST_GIVEAWAYS, FEW_VALUES = 12, 8
#: Of the clues that are about as strong, the first of these kinds cuts least.
NARROWEST_FIRST = ("words", "number", "after", "before", "naming", "key", "first", "last")
ABOUT = 0.9


@dataclass(frozen=True)
class Giveaway:
    #: Such as "the key k7 in the state".
    what: str
    cuts: tuple[Cut, ...]
    #: Its key, or some of its words, by which `--fact` can name it.
    name: str
    example: str = ""
    #: The share of the choices that it pointed at. None for what only sounds like advice.
    share: float | None = None
    #: Whether it is advice by its own words, and so no plain fact of the game.
    plain: bool = False

    @classmethod
    def stored(cls, fields: Mapping[str, Any]) -> "Giveaway":
        return cls(**{**fields, "cuts": tuple(Cut(*cut) for cut in fields["cuts"])})

    def is_among(self, facts: Collection[str]) -> bool:
        """A fact is its name, a key above that, or some whole words of its example."""
        said = f" {' '.join(tokens(self.example))} "
        return any(f"{self.name}.".startswith(f"{fact}.") or f" {' '.join(tokens(fact))} " in said for fact in facts)


def cuts_of(giveaways: Sequence[Giveaway]) -> tuple[Cut, ...]:
    return tuple(cut for giveaway in giveaways for cut in giveaway.cuts)


def find_giveaways(choices: Sequence[Choice]) -> list[Giveaway]:
    """Cut the strongest, and look again, since one may hide another."""
    found: list[Giveaway] = []
    tried: set[Clue] = set()
    while len(found) < MOST_GIVEAWAYS:
        pointers = [{**clues.naming_clues(choice), **clues.marking_clues(choice)} for choice in choices]
        tallies = clues.confirmed(choices, pointers)
        # A state that names what to avoid is a scene. An option that is marked so is a label.
        strong = {
            clue: tally
            for clue, tally in tallies.items()
            if (abs(tally.lift) if clue.kind == "words" else tally.lift) >= LEAST_LIFT
        }
        giveaway = None
        while not giveaway and (left := {clue: tally for clue, tally in strong.items() if clue not in tried}):
            tried.add(clue := _narrowest(left))
            pointed = [choice for choice, pointing in zip(choices, pointers, strict=True) if clue in pointing]
            build = _mark if clue.place in (NAMES, DESCRIPTIONS) else _naming
            giveaway = build(clue, strong, pointed, choices)
        if not giveaway:
            break
        found.append(giveaway)
        choices = [choice.without(giveaway.cuts) for choice in choices]
    return found


def _narrowest(tallies: Mapping[Clue, Tally]) -> Clue:
    strongest = max(abs(tally.z) for tally in tallies.values())
    return min(
        (clue for clue, tally in tallies.items() if abs(tally.z) >= ABOUT * strongest),
        key=lambda c: (tallies[c].z < 0, NARROWEST_FIRST.index(c.kind), not c.word.isalnum(), -tallies[c].lift, c),
    )


def dropping(key: str, place: str, share: float | None = None, plain: bool = False) -> Giveaway:
    return Giveaway(f"the key {key} in {PLACES[place]}", (Cut("control", DROP + key),), key, "", share, plain)


def _naming(clue: Clue, tallies: Mapping[Clue, Tally], pointed: list[Choice], _: Sequence[Choice]) -> Giveaway | None:
    share, where = round(tallies[clue].hits / tallies[clue].count, 3), (clue.place, clue.key)
    if clue.kind in ("first", "last"):
        return dropping(clue.key, clue.place, share)
    if clue.kind == "key":
        keys = {
            key: None
            for choice in pointed
            for place, key, _value in choice.texts()
            if (place, clues.family_of(key, choice.handles)) == where and named_in(key, choice.handles)
        }
        first, cuts = next(iter(keys)), tuple(Cut("control", DROP + key) for key in keys)
        return Giveaway(f"keys such as {first} in {PLACES[clue.place]}", cuts, first, "", share)
    cut = Cut(cast(Kind, clue.kind), clue.word, *where)
    here = [found[2:] for choice in pointed for found in clues.mentions_in(choice) if found[:2] == where]
    taken = [(sentence, mention) for sentence, mention in here if takes(cut, mention)]
    # Where each option has a sentence of one shape, the others would tell the answer by elimination.
    ((shape, count),) = Counter(mention.neighbours for _, mention in taken).most_common(1)
    if sum(mention.neighbours == shape for _, mention in here) > 1.3 * count:
        cut = Cut("between", shape, *where)
    left = (value for choice in pointed for *at, value in choice.without([cut]).texts() if tuple(at) == where)
    if clue.key and not any(isinstance(value, str) and any(map(str.isalpha, value)) for value in left):
        return dropping(clue.key, clue.place, share)
    sentence, mention = taken[0]
    example = shorten(sentence.strip(), 80)
    under = f", under {clue.key}" if clue.key else ""
    name = max(sentence[: mention.span[0]].strip(), sentence[mention.span[1] :].strip(), key=len)[:40]
    what = f"words such as “{example}” in {PLACES[clue.place]}{under}"
    return Giveaway(what, (cut,), clue.key or name or example, example, share)


def _mark(clue: Clue, tallies: Mapping[Clue, Tally], pointed: list[Choice], every: Sequence[Choice]) -> Giveaway | None:
    tally = tallies[clue]
    share = round((tally.hits if tally.z > 0 else tally.count - tally.hits) / tally.count, 3)
    texts = [_texts(choice, clue.place) for choice in every]
    # Where the names say nothing, the descriptions have to stay.
    if clue.place == DESCRIPTIONS and not all(map(is_opaque, pointed[0].options)):
        cut = BARE
    elif len({frozenset(found.values()) for found in texts}) == 1 and clue.place == NAMES:
        return None
    elif clue.kind == "number":
        cut = Cut("number", clue.word, clue.place)
    else:
        others = sorted((c for c in tallies if c[:2] == clue[:2]), key=lambda c: (c != clue, -abs(tallies[c].z), c))
        words = _movable([other.word for other in others], texts)
        if clue.word not in words:
            return None
        cut = Cut("words", " ".join(words), clue.place)
    marked = next(c for c in pointed if len(clues.marking_clues(c)[clue]) < len(c.options))
    example = shorten(_texts(marked, clue.place)[min(clues.marking_clues(marked)[clue])], 80)
    name = clue.word if clue.kind == "words" else example
    return Giveaway(f"marks such as “{example}” in {PLACES[clue.place]}", (cut,), name, example, share)


def _texts(choice: Choice, place: str) -> dict[str, str]:
    described = options_of(choice.request.questions[choice.question])
    return described if place == DESCRIPTIONS else {name: name for name in described}


def _movable(words: Sequence[str], texts: Sequence[Mapping[str, str]]) -> list[str]:
    """Return the words that are marks, and no part of what an option is: they move about, and can be spared."""
    sets = {tuple(tuple(tokens(text)) for text in found.values()) for found in texts}

    def rest(text: tuple[str, ...], cut: Collection[str]) -> tuple[str, ...]:
        return tuple(token for token in text if token not in cut and token[-1].isalnum())

    marks: list[str] = []
    for word in words:
        cut = {*marks, word}
        moves = len({rest(text, cut) for found in sets for text in found if word in text}) > 1
        left = [({rest(text, cut) for text in found}, {rest(text, marks) for text in found}) for found in sets]
        if moves and all(len(after - {()}) == len(before - {()}) for after, before in left):
            marks.append(word)
    return marks


def telling_fields(choices: Sequence[Choice]) -> dict[str, str]:
    """Return the keys of few values that predict the choice, with their places. They may be advice or plain facts.

    A value that each option has one of, such as a distance, need not be of few.
    """
    values = defaultdict(set)
    for choice in choices:
        here = defaultdict(list)
        for place, key, value in choice.texts():
            here[place, key].append(str(value))
        for where, found in here.items():
            values[where].add(tuple(found))
    found_in = clues.confirmed(choices, clues.value_clues(choices))
    return {
        clue.key or OWN_KEYS: clue.place
        for clue, tally in found_in.items()
        if tally.lift >= PREDICTS_FROM
        if clue.kind == "family" or (clue.key and len(values[clue.place, clue.key]) <= FEW_VALUES)
    }


def shows_the_game(choices: Sequence[Choice]) -> bool:
    """Return whether these requests still hold enough to tell what the agent chose when it had the whole of them."""
    pointers = [
        {**clues.naming_clues(choice), **values}
        for choice, values in zip(choices, clues.value_clues(choices), strict=True)
    ]
    return clues.predicted(choices, pointers) >= SHOWS_FROM
