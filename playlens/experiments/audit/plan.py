"""What an audit is to play."""

import shlex
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from playlens.agents.kinds import AgentLike
from playlens.episodes.assists import Acts, acting_on, format_assist
from playlens.episodes.seeds import format_seeds
from playlens.episodes.setup import FORMAT_VERSION, Setup
from playlens.experiments.audit.behaviour import count_and_sample, count_decisions
from playlens.experiments.audit.conditions import Condition, conditions_for
from playlens.experiments.audit.verdict import (
    ALONE,
    ALONE_BLIND,
    CEILING,
    DEMO,
    SWAPPED,
    UNSHIELDED,
    UNSHIELDED_SWAPPED,
    WITHOUT_MODEL,
    WORST_FIRST,
    is_baseline,
)
from playlens.files import file_safe
from playlens.games.registry import entry_of, make_game, public_name
from playlens.options import options_in
from playlens.redaction import without_home
from playlens.runner.series import Series
from playlens.usercode import source_hash
from playlens.views.view import REWORDED

#: The options of a setup that go into the settings and the command as they are.
PLAIN_OPTIONS = {
    k: option for k, option in options_in(Setup).items() if k not in ("assist", "control", "frames", "option")
}
#: What a folder means by a setting that it was started without.
UNSTATED = {keyword: option.default for keyword, (_, option) in PLAIN_OPTIONS.items()} | {"format": 1, "quick": False}
#: Every answer that a quick audit has had.
MEMORY = "progress/model.answers"


@dataclass(frozen=True)
class GamePlan:
    demo: Setup
    #: What must not change between a run and its resumption.
    identity: dict[str, Any]
    #: By condition. Equal conditions share theirs.
    series: dict[str, Series]
    quick: bool = False
    turn_based: bool = False

    @property
    def seeds(self) -> Sequence[int]:
        return self.series[DEMO].seeds

    @property
    def labelled(self) -> bool:
        return bool(acting_on(Acts.DESCRIPTIONS, self.demo.assist))

    @property
    def name(self) -> str:
        return public_name(self.demo.game)

    @property
    def without_model(self) -> dict[str, Series]:
        """The conditions that ask the agent nothing."""
        free = (CEILING, *WITHOUT_MODEL)
        return {name: series for name, series in self.series.items() if is_baseline(name) or name in free}

    @property
    def of_ability(self) -> dict[str, Series]:
        """The conditions that say whether the agent can play."""
        return self._named([*self.without_model, DEMO, ALONE])

    @property
    def of_verdict(self) -> dict[str, Series]:
        """Those, and the ones that say whether an agent that can play also drives the demo."""
        lying = UNSHIELDED_SWAPPED if UNSHIELDED_SWAPPED in self.series else SWAPPED
        return self._named([*self.of_ability, UNSHIELDED, WORST_FIRST, ALONE_BLIND, *[lying] * self.labelled])

    def _named(self, names: Sequence[str]) -> dict[str, Series]:
        return {name: series for name, series in self.series.items() if name in names}


def plan_game(
    agent: AgentLike, demo: Setup, seeds: Sequence[int], delays_ms: Sequence[int], quick: bool = False
) -> GamePlan:
    with closing(make_game(demo.game, version=demo.version)) as game:
        conditions = conditions_for(demo, game, delays_ms)
        files = source_hash(type(game)) if entry_of(demo.game) is None else demo.game_hash
    identity = {"frames": demo.max_frames, "versions": [demo.game_version, demo.text_version, files]}
    shared: dict[Condition, Series] = {}
    for index, (name, condition) in enumerate(conditions.items(), 1):
        # Numbered, since two of a user's actions may differ only in what a file name cannot hold.
        prefix = f"replays/{file_safe(public_name(demo.game))}/{index:02}-{file_safe(name)}/"
        examine = partial(count_decisions, reverse=name == DEMO) if name in (DEMO, ALONE, SWAPPED) else None
        # Format 1 has no views, and a condition with one has no older timing to keep.
        setup = replace(condition.setup, format_version=FORMAT_VERSION) if name == REWORDED else condition.setup
        series = Series(condition.agent or agent, setup, seeds, prefix, name, examine)
        if quick and not condition.agent:
            series = replace(series, memory=MEMORY, examine=count_and_sample if name == DEMO else examine)
        shared.setdefault(condition, series)
    by_name = {name: shared[condition] for name, condition in conditions.items()}
    return GamePlan(demo, identity, by_name, quick, game.turn_based)


def settings_of(plans: Sequence[GamePlan], spec: str, seeds: Sequence[int], delays_ms: Sequence[int]) -> dict[str, Any]:
    demo = plans[0].demo
    return {
        "agent": spec,
        "assist": format_assist(demo.assist),
        "seeds": format_seeds(seeds),
        **{keyword: getattr(demo, name) for keyword, (name, _) in PLAIN_OPTIONS.items()},
        "option": [f"{name}={text}" for name, text in demo.option] or None,
        "view": without_home(demo.view),
        "view hash": demo.view_hash,
        "format": demo.format_version,
        "latency": ",".join(map(str, delays_ms)),
        "games": [plan.name for plan in plans],
        "frames": [plan.identity["frames"] for plan in plans],
        "game versions": [plan.identity["versions"] for plan in plans],
        "quick": plans[0].quick,
    }


def command_for(plans: Sequence[GamePlan], settings: dict[str, Any], frames: int | None, dtype: str | None) -> str:
    # Where the games differ in a setting, each has its own default.
    shared = [key for key, (name, _) in PLAIN_OPTIONS.items() if len({getattr(p.demo, name) for p in plans}) == 1]
    changed = [name for name in shared if settings[name] != UNSTATED[name]]
    flags = {name: settings[name] for name in ("agent", "assist", "seeds", *changed, "latency")}
    flags |= {"frames": frames, "dtype": dtype}
    words = [word for name, value in flags.items() if value not in (None, "") for word in (f"--{name}", str(value))]
    words += [word for text in settings["option"] or () for word in ("--option", text)]
    words += ["--quick"] * settings["quick"]
    return shlex.join(
        ["playlens", "audit", *(without_home(plan.demo.game) for plan in plans), *words, "--out", "audit"]
    )
