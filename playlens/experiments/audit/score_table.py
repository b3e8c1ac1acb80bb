"""An audit of scores that someone else collected."""

import hashlib
import re
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

from playlens.datasets.tables import parse_number, read_table
from playlens.errors import InputError, shorten
from playlens.experiments.audit.report import write_audit
from playlens.experiments.audit.result import HARM_NOTE, TOO_SHORT, Audit, GameAudit
from playlens.experiments.audit.steps import steps_after
from playlens.experiments.audit.verdict import (
    ALONE,
    CEILING,
    DEMO,
    ceiling_is_chance,
    is_baseline,
    judge,
    no_room_to_gain,
)
from playlens.protocol.parsing import plain
from playlens.reports.steps import Command, as_typed
from playlens.runs.folder import OutputFolder
from playlens.runs.plan import Plan
from playlens.runs.run import Run

UNNAMED_GAME = "demo"
OTHER_NAMES = {"parrot": "demo:parrot", "code": "demo:parrot", "ceiling": CEILING}
NOTE = "These scores were collected by the user. playlens did not play these episodes and cannot verify them."

#: Game, then condition, then seed.
Table = dict[str, dict[str, dict[int, float]]]


def audit_scores(path: Path, out: OutputFolder, encoding: str | None) -> Audit:
    table = _read(path, encoding)
    games = {name: _audit_game(path, name, conditions) for name, conditions in table.items()}
    episodes = [
        {"game": name, "condition": condition, "seed": seed, "score": score}
        for name, game in games.items()
        for condition, scores in game.scores.items()
        for seed, score in zip(game.seeds, scores, strict=True)
    ]
    settings = {"scores": hashlib.sha256(repr(episodes).encode()).hexdigest()[:16]}
    flags = [f"--encoding={encoding}"] if encoding else []
    command = Command("audit", [f"--scores={as_typed(path)}", *flags], {"out": "audit"})
    audit = Audit(out.path, "user", settings, str(command), games, episodes, again=command)
    audit = replace(audit, steps=steps_after(audit, out.writing))
    plan = Plan(command="audit --scores", inputs={"the table of scores": settings["scores"]})
    with out, Run(out, plan) as run:
        write_audit(audit, run, {}, {})
    return audit


def _read(path: Path, encoding: str | None) -> Table:
    table: Table = defaultdict(lambda: defaultdict(dict))
    rows = read_table(path, ["condition", "seed", "score"], ["game"], encoding)
    decimal_commas = any(re.search(r",\d+$", cells["score"]) for _, cells in rows)
    for line, cells in rows:
        numbers = {}
        for column in ("seed", "score"):
            try:
                numbers[column] = parse_number(cells[column], decimal_commas)
            except ValueError as error:
                raise InputError(
                    f"line {line} of {path} has the {column} {shorten(cells[column], 40)!r}: {error}."
                ) from None
        name = plain(cells["condition"]).replace(": ", ":").replace(" ", "_")
        if not name or not numbers["seed"].is_integer():
            raise InputError(f"line {line} of {path} needs a condition and a whole number as its seed. Correct it.")
        scores = table[cells.get("game") or UNNAMED_GAME][OTHER_NAMES.get(name, name)]
        if (seed := int(numbers["seed"])) in scores:
            raise InputError(
                f"line {line} of {path} repeats seed {seed} of {shorten(name, 40)!r}. Keep one row for each."
            )
        scores[seed] = numbers["score"]
    return table


def _by_number(name: str) -> tuple[str, int]:
    """Order latency:50 before latency:115."""
    kind, _, detail = name.rpartition(":")
    return (kind, int(detail)) if re.fullmatch("[0-9]{1,9}", detail) else (name, 0)


def _audit_game(path: Path, game: str, conditions: dict[str, dict[int, float]]) -> GameAudit:
    where = f"{path}" if game == UNNAMED_GAME else f"{shorten(game, 40)} in {path}"
    if DEMO not in conditions or ALONE not in conditions or not any(map(is_baseline, conditions)):
        raise InputError(
            f"{where} has the conditions {shorten(', '.join(conditions), 120)}. "
            "It needs demo, alone, and at least one of chance, random or constant:ACTION."
        )
    seeds = sorted({seed for scores in conditions.values() for seed in scores})
    for name, scores in conditions.items():
        if missing := [seed for seed in seeds if seed not in scores]:
            raise InputError(
                f"{where} has no score for seed {missing[0]} of {shorten(name, 40)!r}. "
                "Play every condition on the same seeds."
            )
    if len(seeds) < 2:
        raise InputError(f"{where} has one seed, which gives no interval. Collect more; 30 is a good start.")
    order = sorted(conditions, key=lambda name: (name != DEMO, name != ALONE, not is_baseline(name), *_by_number(name)))
    by_condition = {name: [conditions[name][seed] for seed in seeds] for name in order}
    finding, headline = judge(by_condition), None
    if finding.verdict == "chance" and ceiling_is_chance(by_condition):
        finding, headline = no_room_to_gain(by_condition), TOO_SHORT
    notes = [NOTE, HARM_NOTE] if finding.help_harms else [NOTE]
    if finding.verdict == "model" and "swapped" not in conditions:
        notes.append(
            "There is no swapped condition, so it is not known whether the agent follows the labels when it has them."
        )
    return GameAudit(**vars(finding), seeds=seeds, scores=by_condition, notes=notes, behaviour=None, headline=headline)
