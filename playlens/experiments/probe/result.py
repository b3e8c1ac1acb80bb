"""A probe's result."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from playlens.video.pages import REPORT, inline_page

FORMAT_VERSION = 1


class Reading(NamedTuple):
    """The answer to one question of one request."""

    line: int
    question: str
    answer: str
    #: None where the answer was read from a model's text.
    confidence: float | None
    truncated: bool
    label: str | None


@dataclass(frozen=True)
class Probe:
    path: Path
    file: str
    agent: dict[str, Any]
    requests: int
    #: One per question of each request.
    answers: int
    labelled: int
    #: The lines whose requests did not fit the agent's window.
    truncated: list[int]
    conditions: dict[str, dict[str, Any]]
    readings: dict[str, list[Reading]] = field(repr=False)
    #: Each label that is no option of its question, with its `line` and `problem`.
    skipped_labels: list[dict[str, Any]] = field(default_factory=list)

    def rows(self) -> list[dict[str, Any]]:
        """One row per answer and condition, as `pandas.DataFrame` takes them."""
        return [{"condition": name} | r._asdict() for name, readings in self.readings.items() for r in readings]

    def to_dict(self) -> dict[str, Any]:
        return {"playlens": FORMAT_VERSION} | {k: v for k, v in vars(self).items() if k not in ("path", "readings")}

    def _repr_html_(self) -> str:
        return inline_page(self.path / REPORT)
