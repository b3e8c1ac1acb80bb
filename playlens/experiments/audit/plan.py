"""What an audit is to play."""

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
from playlens.reports.steps import Command
from playlens.runs.identity import code_of_setups
from playlens.runs.plan import Plan, planned
from playlens.runs.run import unloaded
from playlens.runs.series import Series
from playlens.usercode import source_hash
from playlens.views.view import REWORDED

#: The options of a setup that go into the settings and the command as they are.
PLAIN_OPTIONS = {
    k: option for k, option in options_in(Setup).items() if k not in ("assist", "control", "frames", "option")
}
#: Every answer that a quick audit has had.
MEMORY = "progress/model.answers"


@dataclass(frozen=True)
class GamePlan:
    demo: Setup
    #: Its frame limit and the versions of its game, for the summary.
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


def plan_of(plans: Sequence[GamePlan], agent: AgentLike, delays_ms: Sequence[int]) -> Plan:
    """Return the plan of a whole audit, from those of its games."""
    demos = [plan.demo for plan in plans]
    return Plan(
        command="audit",
        setups=list(map(planned, demos)),
        seeds=format_seeds(plans[0].seeds),
        agents=unloaded([agent]),
        quick=plans[0].quick,
        options={"latency": ",".join(map(str, delays_ms))},
        code=code_of_setups(demos),
    )


def command_for(plan: Plan, demos: Sequence[Setup], frames: int | None, dtype: str | None) -> Command:
    """Return the command that carries a plan out. `demos` are its setups, with their files as the user named them."""
    flags: dict[str, object] = {"agent": plan.agents[0].spec, "assist": format_assist(demos[0].assist)}
    flags["seeds"] = plan.seeds
    for keyword, (name, option) in PLAIN_OPTIONS.items():
        values = {getattr(demo, name) for demo in demos}
        # Where the games differ in a setting, each has its own default.
        if len(values) == 1 and values != {option.default}:
            flags[keyword] = without_home(demos[0].view) if name == "view" else values.pop()
    flags |= {"latency": plan.options["latency"], "frames": frames, "dtype": dtype}
    flags["option"] = [f"{name}={text}" for name, text in demos[0].option]
    flags |= {"quick": plan.quick, "out": "audit"}
    return Command("audit", [without_home(demo.game) for demo in demos], flags)
