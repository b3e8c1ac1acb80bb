"""The keys and texts in a state or in instructions, as demos write them: objects, JSON in a string, lines of text."""

import json
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import islice
from typing import Any, NamedTuple

#: A line such as `- speed: 6` has a key, as an object's entry does.
_KEYED_LINE = re.compile(r"(\W{0,6}?)(\w[\w \-]{0,39}?)([\"'*\]]{0,2} ?[:=：] ?)(?!//)(.*)", re.DOTALL)
_OPENING = re.compile(r'(?:\[\s*)?\{\s*"')
MOST_OPENINGS = 20


class _Embedded(NamedTuple):
    before: str
    value: Any
    after: str


def entries(content: Any, key: str = "") -> Iterator[tuple[str, Any]]:
    """Yield each innermost value with its key, as `a.b`. The items of a list share its key, and bare text has none."""
    if isinstance(content, dict):
        for name, value in content.items():
            yield from entries(value, _within(key, name))
    elif isinstance(content, list):
        for item in content:
            yield from entries(item, key)
    elif not isinstance(content, str):
        yield key, content
    elif found := _embedded(content):
        for part in filter(None, found):
            yield from entries(part, key)
    else:
        for line in content.splitlines() or [""]:
            keyed = _keyed(line, content, key)
            yield (_within(key, keyed[2]), keyed[4]) if keyed else (key, line)


def rewritten(
    content: Any,
    drops: Callable[[str], object] = lambda key: False,
    change: Callable[[str, str], str] = lambda key, text: text,
    key: str = "",
) -> Any:
    """Return the content without the keys that `drops` names, and with each text of `entries` put through `change`."""
    if isinstance(content, dict):
        kept = ((name, _within(key, name)) for name in content)
        return {name: rewritten(content[name], drops, change, inner) for name, inner in kept if not drops(inner)}
    if isinstance(content, list):
        return [rewritten(item, drops, change, key) for item in content]
    if not isinstance(content, str):
        return content
    if found := _embedded(content):
        new = _Embedded(*(rewritten(part, drops, change, key) for part in found))
        return content if new == found else new.before + json.dumps(new.value, ensure_ascii=False) + new.after
    lines = []
    for whole in content.splitlines(keepends=True):
        (line,) = whole.splitlines()
        keyed = _keyed(line, content, key)
        if keyed and drops(_within(key, keyed[2])):
            continue
        left = line[: keyed.start(4)] + change(_within(key, keyed[2]), keyed[4]) if keyed else change(key, line)
        if left.strip() or left == line:
            lines.append(left + whole[len(line) :])
    return "".join(lines)


def _within(key: str, name: str) -> str:
    return f"{key}.{name}" if key else name


def _keyed(line: str, text: str, key: str) -> re.Match[str] | None:
    """One line under a key of an object is just its value."""
    return None if key and line == text else _KEYED_LINE.fullmatch(line)


def _embedded(text: str) -> _Embedded | None:
    for opening in islice(_OPENING.finditer(text), MOST_OPENINGS):
        with suppress(ValueError, RecursionError):
            value, end = json.JSONDecoder().raw_decode(text, opening.start())
            return _Embedded(text[: opening.start()], value, text[end:])
    return None
