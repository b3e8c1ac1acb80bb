"""The result of `compare`."""

import statistics
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from playlens.episodes.assists import format_assist
from playlens.episodes.clock import PAUSED
from playlens.episodes.conditions import Conditions
from playlens.episodes.setup import Setup
from playlens.experiments.habits import habit
from playlens.experiments.series import Played
from playlens.experiments.statistics import Interval, mean_interval, wins_ties_losses
from playlens.replays.recording import Recording
from playlens.video.video import Video
from playlens.views.view import PROSE


@dataclass(frozen=True)
class Contender:
    """One panel over all seeds. `difference` and the counts are its scores against the first panel's."""

    name: str
    agent: str
    assist: str
    scores: list[float]
    mean: float
    median: float
    interval: Interval | None
    difference: float
    difference_interval: Interval | None
    wins: int
    ties: int
    losses: int
    recordings: list[Recording]
    #: Where the agent nearly always takes one option: which, in a clause.
    habit: str | None = None
    view: str = PROSE


@dataclass(frozen=True)
class Comparison:
    game: str
    seeds: list[int]
    panels: list[Contender]
    #: The seed in the video, and its rank from the top among the first panel's scores.
    seed: int
    rank: int
    path: Path
    video: Video | None
    clock: str = PAUSED
    speed: float = 1
    #: What the video says of its seed and, if there were several, of the scores over all of them.
    shown: str = ""
    sentence: str = ""

    def rows(self) -> list[dict[str, Any]]:
        """One row per episode, as `pandas.DataFrame` takes them."""
        return [
            {"game": self.game, "panel": panel.name, "agent": panel.agent, "assist": panel.assist}
            | episode.to_dict()
            | {"view": panel.view, "clock": self.clock, "speed": self.speed}
            for panel in self.panels
            for episode in panel.recordings
        ]

    def to_dict(self) -> dict[str, Any]:
        panels = [asdict(p) | {"recordings": [episode.to_dict() for episode in p.recordings]} for p in self.panels]
        return {
            "game": self.game,
            "seeds": self.seeds,
            "seed": self.seed,
            "rank": self.rank,
            "path": str(self.path),
            "clock": self.clock,
            "speed": self.speed,
            "panels": panels,
        }

    def _repr_html_(self) -> str | None:
        return self.video._repr_html_() if self.video else None


def shown_seed(scores: dict[int, float], pick: int | None = None) -> tuple[int, int]:
    """The picked seed, or the one with the median score (the lower of two), and its rank from the top."""
    ordered = sorted(scores, key=lambda seed: (scores[seed], seed))
    seed = ordered[(len(ordered) - 1) // 2] if pick is None else pick
    return seed, 1 + sum(score > scores[seed] for score in scores.values())


def contender(name: str, spec: str, setup: Setup, played: Played, first: Played) -> Contender:
    scores, reference = played.scores, first.scores
    differences = [score - other for score, other in zip(scores, reference, strict=True)]
    return Contender(
        name,
        spec,
        format_assist(setup.assist),
        scores,
        statistics.fmean(scores),
        statistics.median(scores),
        mean_interval(scores),
        statistics.fmean(differences),
        mean_interval(differences),
        *wins_ties_losses(scores, reference),
        played.recordings,
        None if spec.startswith("constant:") else habit(played.counts),
        Conditions.of(setup).view,
    )
