"""Spoiling the words of an example, so that a from-scratch model leans on no one of them.

Numbers, directions, boards and the names of things are left alone. They are what any wording of a scene has in common.
"""

import random
import re
from collections.abc import Collection, Sequence

from strands_decider.prompting import render_content

from playlens.protocol.labels import split_outcome
from playlens.protocol.messages import ChoiceQuestion, Question
from playlens.training.examples import Example
from playlens.training.vocabulary import SQUARE

DIRECTIONS = frozenset(
    {"left", "right", "leftward", "rightward", "up", "down", "upward", "downward", "above", "below", "middle"}
    | {"ahead", "behind", "forward", "backward"}
)
WORD = re.compile(r"[^\W\d_]+")
PAUSE = re.compile(r"(?<=\S)(?:[,;:.]| \|| -)? \(?(?=\w)")
BOARD_ROW = re.compile(rf"\n{SQUARE}+(?=\n|$)")
PAUSES = (", ", ", ", ". ", "; ", ": ", " ", " - ")

#: The shares of examples in which a word or two changes, and in which most of them do.
LIGHT_SHARE, HEAVY_SHARE = 0.15, 0.4
LOWER_SHARE, JOINED_SHARE = 0.06, 0.06
#: Someone else's wording changes the state and the question together, so that neither says which game it is.
QUESTION_SHARE, HEAVY_QUESTION_SHARE = 0.08, 0.65
DROP_RATE, SWAP_RATE, MISLEAD_RATE, REPUNCTUATE_SHARE = 0.1, 0.03, 0.15, 0.5


class Noise:
    def __init__(self, examples: Sequence[Example]) -> None:
        """New words are made from those of these examples."""
        games = [example for example in examples if example.names is not None]
        words = {
            word
            for example in games
            for word in _words_in(f"{render_content(example.state)} {example.question.instructions}")
        }
        self._words = sorted(words - {name for example in games for name in example.names or ()}) or ["word"]

    def __call__(self, example: Example, draw: random.Random) -> Example:
        """Only examples from games are spoilt, since in a user's own text any word may be the one that matters."""
        if example.names is None or not isinstance(example.state, str):
            return example
        kept, level = DIRECTIONS.union(example.names), draw.random()
        state, question = example.state, example.question
        if level < HEAVY_SHARE:
            state = self._reworded(state, kept, min(draw.uniform(0.5, 1.5), 1), draw)
        elif level < HEAVY_SHARE + LIGHT_SHARE and (words := sorted(_words_in(state) - kept)):
            state = _replaced(state, {draw.choice(words): self._stranger(draw) for _ in range(draw.randint(1, 2))})
        if draw.random() < (HEAVY_QUESTION_SHARE if level < HEAVY_SHARE else QUESTION_SHARE):
            question = self._question(question, kept, min(draw.uniform(0.5, 1.5), 1), draw)
        state = state.lower() if draw.random() < LOWER_SHARE else state
        state = state.replace("\n", " ") if draw.random() < JOINED_SHARE and not BOARD_ROW.search(state) else state
        return example.model_copy(update={"state": state, "question": question})

    def _reworded(self, text: str, kept: Collection[str], rate: float, draw: random.Random) -> str:
        def other() -> str:
            known = draw.choice(self._words)
            return known if draw.random() < MISLEAD_RATE and known not in kept else self._stranger(draw)

        if draw.random() < REPUNCTUATE_SHARE:
            text = PAUSE.sub(lambda pause: pause[0] if pause[0] == " " else draw.choice(PAUSES), text)
        changed = [word for word in sorted(_words_in(text) - set(kept)) if draw.random() < rate]
        text = _replaced(text, {word: "" if draw.random() < DROP_RATE else other() for word in changed})
        padding = draw.uniform(0, 0.3)
        lines = []
        for line in text.split("\n"):
            if BOARD_ROW.fullmatch(f"\n{line}"):
                lines.append(line)
                continue
            words = []
            for word in line.split():
                filler = other()
                words += [filler, word] if draw.random() < padding else [word]
                if len(words) > 1 and word.isalpha() and words[-2].isalpha() and draw.random() < SWAP_RATE:
                    words[-2:] = words[:-3:-1]
            lines.append(" ".join(words))
        return "\n".join(lines)

    def _question(self, question: Question, kept: Collection[str], rate: float, draw: random.Random) -> Question:
        if not isinstance(question, ChoiceQuestion):
            return question
        options = {}
        for name, description in question.criteria.items():
            plain, outcome = split_outcome(str(description or ""))
            options[name] = f"{self._reworded(plain, kept, rate, draw)} {outcome}".strip()
        goal = self._reworded(str(question.instructions), kept, rate, draw)
        return question.model_copy(update={"instructions": goal, "criteria": options})

    def _stranger(self, draw: random.Random) -> str:
        """Join the start of one word and the end of another, which splits into tokens as a real new word does."""
        start, end = draw.choice(self._words), draw.choice(self._words)
        word = start[: draw.randint(1, 3)] + end[-draw.randint(1, 4) :]
        return f"{word}e" if word in DIRECTIONS else word


def _words_in(text: str) -> set[str]:
    return set(WORD.findall(text.lower()))


def _replaced(text: str, replacements: dict[str, str]) -> str:
    def replacement(found: re.Match[str]) -> str:
        new = replacements.get(found[0].lower(), found[0])
        return new.capitalize() if found[0][0].isupper() else new

    return WORD.sub(replacement, text)


def names_in(scene: object) -> list[str]:
    """Yield the words by which a scene names its things."""
    if isinstance(scene, list):
        return [word for thing in scene for word in names_in(thing)]
    if not isinstance(scene, dict):
        return []
    own = [word for key in ("name", "kind") for word in WORD.findall(str(scene.get(key, "")).lower())]
    return own + names_in(list(scene.values()))
