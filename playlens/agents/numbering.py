"""A question as a prompt for a model that writes text, which answers with an option's name or its number."""

import re
from collections.abc import Sequence
from typing import Literal

from strands_decider.prompting import render_content

from playlens.errors import unknown
from playlens.protocol.messages import Question, options_of

Read = Literal["name", "number"]
#: This stands for `lm:` as it was before replays said how it was read, so that a folder from then can go on.
UNSTATED = "unstated"
READS: dict[str, Read | None] = {"name": "name", "number": "number", UNSTATED: None}
#: The words with which we begin the model's answer. The name comes next, in quotes.
NAME_FOLLOWS = "The best option is"


def parse_read(target: str) -> tuple[str, Read | None]:
    """Take `ID_OR_DIR#read=HOW` apart. A folder's name may hold a # of its own."""
    found = re.fullmatch(r"(.+)#(\w+)=([^/\\]*)", target)
    if not found:
        return target, "name"
    source, option, value = found.groups()
    if option != "read":
        raise unknown("agent option", option, ["read"])
    if value not in READS:
        raise unknown("way to read a language model", value, ["name", "number"])
    return source, READS[value]


def named_prompt(state: str, question: Question) -> str:
    lines = [
        f'- "{name}"' + (f": {' '.join(description.split())}" if description else "")
        for name, description in options_of(question).items()
    ]
    parts = [f"State:\n{state}", render_content(question.instructions), "Options:\n" + "\n".join(lines)]
    return "\n\n".join([*parts, "Reply with the name of the best option."])


def numbers(count: int) -> list[str]:
    """Return numbers of equal width, so that none is the start of another."""
    return [str(number).zfill(len(str(count))) for number in range(1, count + 1)]


def numbered_prompt(state: str, question: Question, labels: Sequence[str]) -> str:
    lines = [
        f"{label}. {name}" + (f": {' '.join(description.split())}" if description else "")
        for label, (name, description) in zip(labels, options_of(question).items(), strict=True)
    ]
    noun = "number" if labels[0].isdigit() else "letter"
    parts = [f"State:\n{state}", render_content(question.instructions), "Options:\n" + "\n".join(lines)]
    return "\n\n".join([*parts, f"Reply with the {noun} of the best option and nothing else."])
