"""What is kept of a run of someone's demo, and reading that back."""

import json
import random
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from statistics import median
from typing import Any

from playlens.demos.clues import Choice, choices_in
from playlens.demos.conditions import DemoCondition, digest
from playlens.demos.score import ERR, OUT, Reading
from playlens.files import stored_object
from playlens.protocol.messages import Request
from playlens.protocol.parsing import parse_request

#: A run's files, beside what it printed. The first is written last and says that it is finished.
FINISHED, LOG, JOURNAL = ".json", ".jsonl", ".answers"
#: So many choices are searched for giveaways, or fewer if their requests hold so many bytes.
MOST_CHOICES, MOST_BYTES, FEWEST_CHOICES = 2000, 2_000_000, 100
SHORTEST_WAIT_MS = 2


@dataclass(frozen=True)
class DemoRun:
    seed: int
    #: Without its suffix.
    path: Path
    reading: Reading
    answered: int
    refused: int

    @property
    def score(self) -> float:
        return self.reading.value

    @cached_property
    def digests(self) -> list[str]:
        return [digest(line["request"]) for line in logged(self.path)]


Played = dict[str, list[DemoRun]]


def stem_of(condition: DemoCondition, seed: int) -> str:
    return f"{condition.folder}/seed{seed:03}"


def logged(path: Path) -> Iterator[dict[str, Any]]:
    """Yield the lines of a run's log that hold a request."""
    with path.with_suffix(LOG).open("rb") as file:
        for line in map(json.loads, file):
            if line["request"]:
                yield line


def request_in(line: dict[str, Any]) -> Request:
    """It is without its pictures, of which a log has only digests."""
    return parse_request(line["request"] | {"images": []})


def logged_requests(path: Path) -> Iterator[Request]:
    return map(request_in, logged(path))


def logged_choices(paths: Sequence[Path]) -> list[Choice]:
    """Return the choices that these runs' demos were given or, of a long log, a sample."""
    size = sum(path.with_suffix(LOG).stat().st_size for path in paths)
    choices: list[Choice] = []
    for path in paths:
        answered = (line for line in logged(path) if line["response"])
        choices += choices_in((request_in(line), line["response"]["answers"]) for line in answered)
    most = min(MOST_CHOICES, max(FEWEST_CHOICES, len(choices) * MOST_BYTES // max(size, 1)))
    # At even steps, a sample could miss one of a request's two questions altogether.
    return [choices[n] for n in sorted(random.Random(0).sample(range(len(choices)), min(most, len(choices))))]


def counts_of(path: Path) -> dict[str, int] | None:
    with suppress(TypeError, KeyError, ValueError):
        counts: Any = stored_object(path.with_suffix(FINISHED))
        if all(path.with_suffix(suffix).exists() for suffix in (LOG, OUT, ERR)):
            return {fate: int(counts[fate]) for fate in ("answered", "refused")}
    return None


def usual_time(path: Path) -> float:
    """Return the seconds that an answer took in this run, or none where a wait would be less exact than that."""
    ms = median([line["ms"] for line in logged(path)] or [0])
    return ms / 1000 if ms >= SHORTEST_WAIT_MS else 0
