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
    meant = meant or [
        name for name, description in options.items() if description and plain(description) == plain(text)
    ]
    if len(meant) != 1:
        raise ValueError(f"the label {shorten(text, 40)!r} is not one of {shorten(', '.join(options), 100)}")
    return meant[0]


def named_by_place(rows: Sequence[tuple[Any, Sequence[str], Question]]) -> list[Any]:
    """Of each row's label, own options and question: the label, as the option's name if the file gives its place.

    That is decided for the whole file, since one row cannot say whether "1" is the first option, the second, or a name.
    Raises ValueError if the file cannot say either.
    """
    given = [label for label, _, _ in rows]
    numbers = [(number, len(names)) for label, names, _ in rows if (number := _whole_number(label)) is not None]
    from_zero = any(number == 0 for number, _ in numbers)
    first = int(not from_zero and any(number == count for number, count in numbers))
    by_name, by_place = [], []
    for label, names, question in rows:
        number = _whole_number(label)
        place = _letter(label) if number is None else number - first
        by_place.append(names[place] if place is not None and 0 <= place < len(names) else None)
        try:
            by_name.append(None if label is None else match_label(label, question))
        except ValueError:
            by_name.append(None)
    named, placed = (sum(name is not None for name in reading) for reading in (by_name, by_place))
    if named == placed and by_name != by_place and numbers:
        raise ValueError("its labels could be the options themselves or their places; write letters, such as A or B")
    if named >= placed:
        return given
    if numbers and not (from_zero or first):
        log.warning("the labels are read as places that count from 0. If they count from 1, write letters instead.")
    return [label if name is None else name for label, name in zip(given, by_place, strict=True)]


def _whole_number(label: Any) -> int | None:
    text = str(label).strip().removesuffix(".0")
    return int(text) if text.isdecimal() and len(text) < 6 else None


def _letter(label: Any) -> int | None:
    text = plain(str(label))
    return ascii_lowercase.index(text) if len(text) == 1 and text in ascii_lowercase else None
