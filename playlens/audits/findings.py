"""An audit's result, and the files that hold it."""

import html
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from pathlib import Path
from statistics import fmean
from typing import Any

from playlens.audits.behaviour import Behaviour
from playlens.audits.conditions import meaning
from playlens.audits.statistics import mean_interval
from playlens.audits.verdict import Finding
from playlens.errors import InputError
from playlens.files import PARTIAL

FORMAT_VERSION = 1
REPORT, SUMMARY, EPISODES = "report.html", "audit.json", "episodes.csv"
PROGRESS = "progress"
HARM_NOTE = "The help does harm: the agent scores more alone than in the demo."


@dataclass(frozen=True)
class GameAudit(Finding):
    seeds: list[int]
    #: Each condition's scores, in the order of `seeds`.
    scores: dict[str, list[float]]
    #: What a reader should know before quoting the verdict.
    notes: list[str]
    behaviour: Behaviour | None

    def conditions(self) -> dict[str, dict[str, Any]]:
        return {
            name: {"meaning": meaning(name), "mean": fmean(scores), "interval": mean_interval(scores)}
            for name, scores in self.scores.items()
        }


@dataclass(frozen=True)
class Audit:
    path: Path
    #: `played` by playlens, or `user` for scores that someone else collected.
    source: str
    settings: Mapping[str, Any]
    command: str
    games: dict[str, GameAudit]
    episodes: list[dict[str, Any]] = field(repr=False)

    def rows(self) -> list[dict[str, Any]]:
        """One row per episode, as `pandas.DataFrame` takes them."""
        return self.episodes

    def to_dict(self) -> dict[str, Any]:
        games = {name: asdict(game) | {"conditions": game.conditions()} for name, game in self.games.items()}
        return {
            "playlens": FORMAT_VERSION,
            "source": self.source,
            "settings": dict(self.settings),
            "command": self.command,
            "games": games,
        }

    def _repr_html_(self) -> str:
        return inline_report(self.path / REPORT)


def inline_report(page: Path) -> str:
    source = html.escape(page.read_text(encoding="utf-8"))
    return f'<iframe srcdoc="{source}" style="width:100%;height:640px;border:0"></iframe>'


def refuse_strangers(folder: Path) -> None:
    """Refuse to write over files that no audit with known settings made."""
    kept = (f"{PROGRESS}/{path.name}" for path in folder.glob(f"{PROGRESS}/*") if path.suffix != PARTIAL)
    for name in (REPORT, EPISODES, SUMMARY, "replays", *kept):
        if (folder / name).exists():
            raise InputError(f"{folder / name} already exists. Choose another --out, or add --force to replace it.")
