"""A question as a prompt for a model that writes text, which answers with an option's name or its number."""

import re
from collections.abc import Sequence
from typing import Literal

from strands_decider.prompting import render_content

from playlens.errors import unknown
from playlens.protocol.messages import Question, options_of

Read = Literal["name", "number"]
CHAT = ("chat:", "ollama:")
#: This stands for a model as it was before replays said how it was read, so that a folder from then can go on.
UNSTATED = "unstated"
READS: dict[str, Read | None] = {"name": "name", "number": "number", UNSTATED: None}
#: The words with which we begin the model's answer. The name comes next, in quotes.
NAME_FOLLOWS = "The best option is"


def is_language_model(spec: object) -> bool:
    """Return whether this is the spec of an agent that can be read in both ways."""
    return isinstance(spec, str) and spec.strip().lower().startswith(("lm:", *CHAT))


def parse_read(spec: str) -> tuple[str, Read | None]:
    """Take `read=HOW` out of a spec. A folder's name may hold a # of its own, and a chat server has other options."""
    if spec.lower().startswith(CHAT):
        name, _, options = spec.partition("#")
        others = [option for option in options.split("&") if option and not option.startswith("read=")]
        source, given = f"{name}#{'&'.join(others)}" if others else name, re.findall(r"(?:^|&)read=([^&]*)", options)
        value = given[-1] if given else "name"
    elif found := re.fullmatch(r"(.+)#(\w+)=([^/\\]*)", spec):
        source, option, value = found.groups()
        if option != "read":
            raise unknown("agent option", option, ["read"])
    else:
        return spec, "name"
    if value not in READS:
        raise unknown("way to read a language model", value, ["name", "number"])
    return source, READS[value]


def with_read(source: str, read: str) -> str:
    return f"{source}{'&' if source.lower().startswith(CHAT) and '#' in source else '#'}read={read}"


def named_prompt(state: str, question: Question) -> str:
    names = [f'- "{name}"' for name in options_of(question)]
    return _prompt(state, question, names, "Reply with the name of the best option.")


def numbers(count: int) -> list[str]:
    """Return numbers of equal width, so that none is the start of another."""
    return [str(number).zfill(len(str(count))) for number in range(1, count + 1)]


def numbered_prompt(state: str, question: Question, labels: Sequence[str]) -> str:
    names = [f"{label}. {name}" for label, name in zip(labels, options_of(question), strict=True)]
    noun = "number" if labels[0].isdigit() else "letter"
    return _prompt(state, question, names, f"Reply with the {noun} of the best option and nothing else.")


def _prompt(state: str, question: Question, names: Sequence[str], last: str) -> str:
    lines = [
        name + (f": {' '.join(description.split())}" if description else "")
        for name, description in zip(names, options_of(question).values(), strict=True)
    ]
    return "\n\n".join(
        [f"State:\n{state}", render_content(question.instructions), "Options:\n" + "\n".join(lines), last]
    )
