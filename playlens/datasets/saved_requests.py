"""Saved requests, from replays, server logs, JSON Lines and tables."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from playlens.datasets.tables import MAX_ROWS, MAX_TABLE_BYTES, is_workbook, read_table
from playlens.datasets.textfiles import CutOff, inspect_text, read_lines, read_text
from playlens.errors import InputError, shorten
from playlens.protocol.messages import NoulQuestion, Question, Request, ScoreQuestion, options_of
from playlens.protocol.parsing import first_problem, parse_json, parse_questions, parse_request, plain

TRUTHS = {"true": ("yes", "y", "t", "1", "はい"), "false": ("no", "n", "f", "0", "いいえ")}


@dataclass(frozen=True)
class SavedRequest:
    line: int
    request: Request
    #: The right option for each question that has a label.
    labels: dict[str, str]
    #: What was answered, if it comes from a server's log.
    response: Any = None


@dataclass(frozen=True)
class Columns:
    """How to make requests of a table: ask `question` (a JSON file) about the column `text`."""

    question: Path | None = None
    text: str | None = None
    label: str | None = None


def read_requests(path: Path, columns: Columns) -> list[SavedRequest]:
    questions = _read_questions(columns.question) if columns.question else None
    saved = []
    for line, fields in _objects(path) if _is_json(path) else _table(path, columns, questions):
        try:
            if request := _request_in(fields, columns, questions):
                saved.append(
                    SavedRequest(line, request, _labels_in(fields, request, columns.label), fields.get("response"))
                )
        except ValueError as error:
            raise InputError(
                f"cannot use line {line} of {path}: {first_problem(error)}. Correct or remove it."
            ) from None
        if len(saved) > MAX_ROWS:
            raise InputError(f"{path} has more than the limit of {MAX_ROWS:,} requests. Split it.")
    if not saved:
        raise InputError(f"{path} holds no request. Give a replay of a model, a serve log, JSON Lines or a table.")
    return saved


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


def _read_questions(path: Path) -> dict[str, Question]:
    text = read_text(path, MAX_TABLE_BYTES)
    try:
        fields = parse_json(text)
        if not isinstance(fields, dict):
            raise ValueError("it is not an object")
        single = bool(fields.keys() & {"type", "instructions", "criteria"})
        questions = {"question": fields} if single else fields.get("questions", fields)
        return parse_questions(questions if isinstance(questions, dict) else {})
    except ValueError as error:
        example = '{"type": "choice", "instructions": "…", "criteria": {"yes": "…", "no": "…"}}'
        raise InputError(f"{path} is not a question ({first_problem(error)}). Write it like {example}.") from None


def _is_json(path: Path) -> bool:
    if is_workbook(path) or path.suffix.lower() in (".csv", ".tsv"):
        return False
    with suppress(CutOff):
        return next((line for _, line in read_lines(path, inspect_text(path))), "{")[0] in "{["
    return True


def _objects(path: Path) -> Iterator[tuple[int, Any]]:
    """The values of a JSON Lines file, or of one JSON document."""
    broken: tuple[int, ValueError] | None = None
    count = 0
    with suppress(CutOff):
        for line, text in read_lines(path, inspect_text(path)):
            if broken:
                break
            try:
                value = parse_json(text)
            except ValueError as error:
                broken = (line, error)
                continue
            count += 1
            yield from ((line, item) for item in (value if isinstance(value, list) else [value]))
    if broken and not count:
        with suppress(ValueError):
            document = parse_json(read_text(path, MAX_TABLE_BYTES))
            yield from enumerate(document if isinstance(document, list) else [document], 1)
            return
    if broken:
        raise InputError(f"line {broken[0]} of {path} is not JSON ({first_problem(broken[1])}). Correct or remove it.")


def _table(path: Path, columns: Columns, questions: dict[str, Question] | None) -> Iterator[tuple[int, Any]]:
    if questions is None or columns.text is None:
        raise InputError(f"{path} is not JSON. For a table, add --question Q.json and --text COLUMN.")
    for row in read_table(path, [columns.text, *filter(None, [columns.label])]):
        if not row.cells[columns.text]:
            raise InputError(
                f"line {row.line} of {path} has nothing in the column {columns.text!r}. Fill it, or remove the row."
            )
        yield row.line, row.cells


def _request_in(fields: Any, columns: Columns, questions: dict[str, Question] | None) -> Request | None:
    """None for the lines of a replay that hold no request."""
    if not isinstance(fields, dict):
        raise ValueError("it is not an object")
    if columns.text and questions:
        state = _field(fields, columns.text)
        if state is None:
            raise ValueError(f"it has no key {columns.text!r}")
        return Request(state=state if isinstance(state, dict | list) else str(state), questions=questions)
    inner = fields.get("request", fields)
    if inner is None or ("state" not in fields and ("playlens" in fields or {"end", "frames"} <= fields.keys())):
        return None
    if questions and isinstance(inner, dict) and "state" in inner:
        return Request(state=inner["state"], questions=questions)
    return parse_request(inner)


def _labels_in(fields: dict[str, Any], request: Request, column: str | None) -> dict[str, str]:
    given = _field(fields, column) if column else fields.get("labels", fields.get("label"))
    if given in (None, ""):
        return {}
    if not isinstance(given, dict):
        if len(request.questions) > 1:
            raise ValueError("it has one label for several questions; give `labels`, keyed by question")
        given = {next(iter(request.questions)): given}
    if strangers := given.keys() - request.questions.keys():
        raise ValueError(f"it has a label for {shorten(min(strangers), 40)!r}, which is not one of its questions")
    return {name: match_label(label, request.questions[name]) for name, label in given.items() if label is not None}


def _field(fields: dict[str, Any], name: str) -> Any:
    return fields[name] if name in fields else next((v for key, v in fields.items() if plain(key) == plain(name)), None)
