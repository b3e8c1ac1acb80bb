"""The result of probing an agent on a game's moments, and its sentence."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from playlens.episodes.decision import Switches
from playlens.experiments.probe.moments import Moments, best_constant
from playlens.experiments.probe.result import FORMAT_VERSION
from playlens.experiments.statistics import wilson
from playlens.formatting import percent
from playlens.games.contract import digest
from playlens.games.registry import public_name
from playlens.protocol.messages import Probabilities
from playlens.replays.phases import view_label, words_label
from playlens.reports.html import REPORT, inline_page

ALONE, ASSISTED, SWAPPED = "alone", "assisted", "swapped"


class Pick(NamedTuple):
    chosen: str
    safe: bool
    #: None where the answer was read from a model's text.
    probabilities: Probabilities | None
    truncated: bool


@dataclass(frozen=True)
class GameProbe:
    path: Path
    game: str
    #: Of the game's rules and words.
    version: tuple[int, int]
    view: str
    every: int
    agent: dict[str, Any]
    sentence: str
    requests: int
    #: The share of the moments at which the best constant action is safe, and that action.
    chance: float
    constant: str
    #: Whether only the options with the best label count as safe.
    strict: bool
    #: Each has `safe`, a share, with its 95% `interval`, and the count of requests that were `truncated`.
    conditions: dict[str, dict[str, Any]]
    #: Equal for two probes that asked the same moments.
    fingerprint: str
    #: Each has `seed`, `frame`, its `safe` options, and what was `chosen` in each condition.
    moments: list[dict[str, Any]] = field(repr=False)

    @classmethod
    def of(
        cls, path: Path, found: Moments, agent: dict[str, Any], name: str, picks: Mapping[str, list[Pick]], asked: int
    ) -> "GameProbe":
        setup, (constant, chance) = found.setup, best_constant(found.chosen)
        conditions = {condition: _summary(some) for condition, some in picks.items()}
        places = [{"seed": moment.seed, "frame": moment.frame, "safe": list(moment.safe)} for moment in found.chosen]
        chosen = [{condition: some[index].chosen for condition, some in picks.items()} for index in range(len(places))]
        view = Switches.of(setup).view
        label = ", ".join(filter(None, [view_label(view, 0), words_label(setup.words)]))
        unusual = f" The setup: {label}." if label else ""
        return cls(
            path,
            public_name(setup.game),
            setup.version,
            view,
            setup.every,
            agent,
            _sentence(name, conditions, chance, found.strict) + unusual,
            asked,
            round(chance, 4),
            constant,
            found.strict,
            conditions,
            digest(places),
            [place | {"chosen": choices} for place, choices in zip(places, chosen, strict=True)],
        )

    def rows(self) -> list[dict[str, Any]]:
        """Return one row per moment and condition, as `pandas.DataFrame` takes them."""
        return [
            {
                "condition": name,
                "seed": at["seed"],
                "frame": at["frame"],
                "chosen": chosen,
                "safe": chosen in at["safe"],
            }
            for at in self.moments
            for name, chosen in at["chosen"].items()
        ]

    def to_dict(self) -> dict[str, Any]:
        return {"playlens": FORMAT_VERSION} | {key: value for key, value in vars(self).items() if key != "path"}

    def _repr_html_(self) -> str:
        return inline_page(self.path / REPORT)


def _summary(picks: list[Pick]) -> dict[str, Any]:
    safe = sum(pick.safe for pick in picks)
    return {
        "safe": round(safe / len(picks), 4),
        "interval": [round(bound, 4) + 0 for bound in wilson(safe, len(picks))],
        "truncated": sum(pick.truncated for pick in picks),
    }


def _sentence(name: str, conditions: Mapping[str, dict[str, Any]], chance: float, strict: bool) -> str:
    alone, assisted, swapped = (conditions[condition] for condition in (ALONE, ASSISTED, SWAPPED))
    if swapped["interval"][1] >= assisted["interval"][0]:
        lies = "Labels that lie make no clear difference to it."
    elif swapped["safe"] <= assisted["safe"] / 2:
        lies = "When the labels lie, it follows them."
    else:
        lies = f"When the labels lie, it partly follows them, and falls to {percent(swapped['safe'])}."
    return (
        f"Where the choice matters, {name} picks {'the best' if strict else 'a safe'} move {percent(alone['safe'])} of "
        f"the time alone (chance is {percent(chance)}), and {percent(assisted['safe'])} with the labels. {lies}"
    )
