"""An audit's result."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from pathlib import Path
from statistics import fmean
from typing import Any

from playlens.demos.survey import Survey
from playlens.experiments.audit.behaviour import Behaviour
from playlens.experiments.audit.conditions import OUTSIDE_MEANINGS, meaning
from playlens.experiments.audit.verdict import FEWEST_TO_FORESEE, Finding
from playlens.experiments.statistics import mean_interval
from playlens.reports.html import REPORT, inline_page
from playlens.reports.steps import Command, Step

FORMAT_VERSION = 1
HARM_NOTE = "The help does harm: the agent scores more alone than in the demo."
TOO_SHORT, CAPPED = "The games are too short to tell", "The frame limit caps the scores"


@dataclass(frozen=True)
class Outside:
    """What the audit of someone's demo read in its requests and its output."""

    score_line: str
    lower_is_better: bool
    #: What the agent alone went without, and one request with that and without it.
    removed: list[str]
    before: dict[str, Any] | None
    after: dict[str, Any] | None
    #: What still gives the answer away there, what the user vouches for, and the keys of few values that predict it.
    giveaways: list[str]
    facts: list[str]
    fields: list[str]
    #: A command that removes those giveaways.
    remedy: str | None = None


@dataclass(frozen=True)
class GameAudit(Finding):
    seeds: list[int]
    #: Each condition's scores, in the order of `seeds`.
    scores: dict[str, list[float]]
    #: What a reader should know before quoting the verdict.
    notes: list[str]
    behaviour: Behaviour | None
    #: False for someone's demo that ignores its seed.
    paired: bool = True
    #: For someone's demo, where the verdict's usual headline would mislead.
    headline: str | None = None
    #: Whether seeds were taken until the verdict was settled, which the intervals allow for.
    quick: bool = False
    outside: Outside | None = None
    #: The last sentences of `sentence`, which must be quoted with the verdict. They are stored only there.
    caveats: list[str] = field(default_factory=list, repr=False)

    @property
    def sign(self) -> int:
        """Times this, a higher score is a better one."""
        return -1 if self.outside and self.outside.lower_is_better else 1

    @property
    def wanted_seeds(self) -> int:
        """How many more to play. Where there are too few to say, that is enough to find out."""
        unsure = self.verdict == "inconclusive" and not self.headline and len(self.seeds) < FEWEST_TO_FORESEE
        return self.more_seeds or (FEWEST_TO_FORESEE if unsure else 0)

    def conditions(self) -> dict[str, dict[str, Any]]:
        meanings = OUTSIDE_MEANINGS if self.outside else {}
        return {
            name: {
                "meaning": meanings.get(name, meaning(name)),
                "mean": fmean(scores),
                "interval": mean_interval(scores),
            }
            for name, scores in self.scores.items()
        }

    def to_dict(self) -> dict[str, Any]:
        stored = {name: value for name, value in asdict(self).items() if name != "caveats"}
        return stored | {"conditions": self.conditions()}


@dataclass(frozen=True)
class Audit:
    path: Path
    #: `played` by playlens, `run` for someone's demo, `survey` for one look at that, or `user` for collected scores.
    source: str
    settings: Mapping[str, Any]
    command: str
    games: dict[str, GameAudit]
    episodes: list[dict[str, Any]] = field(repr=False)
    survey: Survey | None = None
    #: For a quick audit: how many requests the agent has answered, in all its runs.
    requests: int | None = None
    #: If it was stopped: how far it got, and what more would cost.
    unfinished: str | None = None
    #: What to do next, the likeliest first. They name folders of this machine, and so are not stored.
    steps: list[Step] = field(default_factory=list, repr=False, compare=False)
    #: `command` as data, from which the steps are made.
    again: Command | None = field(default=None, repr=False, compare=False)
    #: Whether it was read from an older release's folder, in which nothing was played or written.
    is_stored: bool = False

    def rows(self) -> list[dict[str, Any]]:
        """Return one row per episode, as `pandas.DataFrame` takes them."""
        return self.episodes

    def to_dict(self) -> dict[str, Any]:
        games = {name: game.to_dict() for name, game in self.games.items()}
        extras = {
            "survey": self.survey and asdict(self.survey),
            "requests": self.requests,
            "unfinished": self.unfinished,
        }
        return {
            "playlens": FORMAT_VERSION,
            "source": self.source,
            "settings": dict(self.settings),
            "command": self.command,
            "games": games,
        } | {key: value for key, value in extras.items() if value is not None}

    def _repr_html_(self) -> str | None:
        return None if self.survey else inline_page(self.path / REPORT)
