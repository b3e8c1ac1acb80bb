"""The question of a row that carries its own options."""

import ast
import json
from contextlib import suppress
from typing import Any

from playlens.protocol.messages import Question
from playlens.protocol.parsing import parse_json, parse_questions


def own_question(instructions: Any, cells: dict[str, Any]) -> tuple[list[str], Question]:
    """The options in their order, repeats included, and the question. `cells` has all of them in one, or one in each.

    Raises ValueError.
    """
    filled = {name: cell for name, cell in cells.items() if cell not in (None, "")}
    if not filled:
        raise ValueError(f"it has no options under {','.join(cells)!r}")
    options: Any = {name: str(cell) for name, cell in filled.items()}
    if len(cells) == 1:
        (cell,) = filled.values()
        options = _listed(cell) if isinstance(cell, str) else cell
    # The shape that several public quizzes have.
    if isinstance(options, dict) and all(isinstance(options.get(key), list) for key in ("label", "text")):
        options = dict(zip(map(str, options["label"]), options["text"], strict=True))
    if not options or not isinstance(options, list | dict):
        raise ValueError(f"its {','.join(cells)!r} is not a list of options")
    names = [option if isinstance(option, str) else json.dumps(option, ensure_ascii=False) for option in options]
    criteria = names if isinstance(options, list) else options
    return names, parse_questions({"own": {"type": "choice", "instructions": instructions, "criteria": criteria}})[
        "own"
    ]


def _listed(cell: str) -> Any:
    """Options in one cell: as JSON, as Python prints a list, or apart by line breaks, bars or semicolons."""
    if cell.lstrip().startswith(("[", "{")):
        with suppress(ValueError):
            return parse_json(cell)
        # NumPy prints no commas, and Python would then join the options into one.
        with suppress(ValueError, SyntaxError, MemoryError, RecursionError):
            if len(value := ast.literal_eval(cell)) > 1 and isinstance(value, list):
                return list(map(str, value))
        raise ValueError("its options are not a JSON list")
    separator = next((mark for mark in "\n|;" if mark in cell), None)
    if separator is None:
        raise ValueError("its options are not set apart; use a JSON list, line breaks, bars or semicolons")
    return [part.strip() for part in cell.split(separator) if part.strip()]
