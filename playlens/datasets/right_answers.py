"""Which option a file's label means."""

import logging
from collections.abc import Sequence
from string import ascii_lowercase
from typing import Any

from playlens.errors import shorten
from playlens.protocol.messages import NoulQuestion, Question, ScoreQuestion, options_of
from playlens.protocol.parsing import plain

TRUTHS = {"true": ("yes", "y", "t", "1", "はい"), "false": ("no", "n", "f", "0", "いいえ")}

log = logging.getLogger("playlens")


def match_label(label: Any, question: Question) -> str:
    """The option that a label means, whatever its case and spacing."""
    options = options_of(question)
    text = str(int(label)) if isinstance(label, float) and label.is_integer() else str(label)
    if isinstance(question, ScoreQuestion) and all(level.strip().isdecimal() for level in question.criteria):
        # On a scale written 1 to 5, the label 1 means what is written, not the second level.
        numbered = {level.strip(): name for name, level in options.items()}
        if text not in numbered:
            raise ValueError(f"the label {shorten(text, 40)!r} is not one of {', '.join(numbered)}")
        return numbered[text]
    if text in options:
        return text
    spellings: dict[str, list[str]] = {name: [name] for name in options}
    if isinstance(question, NoulQuestion):
        spellings = {name: [name, *TRUTHS[name]] for name in options}
    elif isinstance(question, ScoreQuestion):
        spellings = {name: [name, f"{name}.0", description] for name, description in options.items()}
    meant = [name for name, ways in spellings.items() if plain(text) in map(plain, ways)]
    if len(meant) != 1:
        raise ValueError(f"the label {shorten(text, 40)!r} is not one of {shorten(', '.join(options), 100)}")
    return meant[0]


def named_by_place(rows: Sequence[tuple[Any, Sequence[str]]]) -> list[Any]:
    """Of each row's label and own options: the label, as the option's name if the file gives its place in the list.

    That is decided for the whole file, since one row cannot say whether "1" is the first option, the second, or a name.
    """
    labelled = [(label, names) for label, names in rows if label not in (None, "")]
    named = sum(isinstance(label, str) and plain(label) in map(plain, names) for label, names in labelled)
    numbers = [(number, len(names)) for label, names in labelled if (number := _whole_number(label)) is not None]
    letters = [label for label, _ in labelled if _letter(label) is not None]
    if named >= max(len(numbers), len(letters)):
        return [label for label, _ in rows]
    place_of, first = _letter, 0
    if len(numbers) >= len(letters):
        place_of, from_zero = _whole_number, any(number == 0 for number, _ in numbers)
        first = int(not from_zero and any(number == count for number, count in numbers))
        if not (from_zero or first):
            log.warning(
                "the labels are read as places that count from 0. If they count from 1, write the options' names."
            )
    places = [place_of(label) for label, _ in rows]
    return [
        names[place - first] if place is not None and 0 <= place - first < len(names) else label
        for place, (label, names) in zip(places, rows, strict=True)
    ]


def _whole_number(label: Any) -> int | None:
    text = str(label).strip().removesuffix(".0")
    return int(text) if text.isdecimal() and len(text) < 6 else None


def _letter(label: Any) -> int | None:
    text = plain(str(label))
    return ascii_lowercase.index(text) if len(text) == 1 and text in ascii_lowercase else None
