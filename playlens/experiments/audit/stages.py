"""The order in which an audit plays: what costs no model, then what the verdict rests on, and then the rest."""

import logging
from collections.abc import Callable, Mapping, Sequence
from functools import partial

from playlens.experiments.audit.conclusion import conclude, too_short
from playlens.experiments.audit.cost import warn_if_slow
from playlens.experiments.audit.plan import GamePlan
from playlens.experiments.audit.verdict import DEMO, Table, word_of
from playlens.experiments.statistics import LOOKS
from playlens.runs.runner import Runner
from playlens.runs.series import FinishedBlocks, Played, Series

#: A game's episodes, by condition.
Conditions = dict[str, Played]
#: Gives these conditions on their first so many seeds, or None if they are not to be had.
Source = Callable[[Mapping[str, Series], int], Conditions | None]
#: These come before the first look, so that a slow model that is stopped early has something to report.
FIRST_STEPS = (2, 4)

log = logging.getLogger("playlens")


def play_whole(runner: Runner, plans: Sequence[GamePlan]) -> dict[str, Conditions]:
    """Return each game's episodes by condition."""

    def is_played(series: Mapping[str, Series]) -> bool:
        return all(map(runner.finished_blocks().played, series.values()))

    free = runner.play_first("Baselines and autopilots", [s for p in plans for s in p.without_model.values()])
    worthwhile = [plan for plan in plans if not too_short(_named(plan.without_model, free))]
    wanted = {plan.name: plan.series if plan in worthwhile else plan.without_model for plan in plans}
    everything = [series for named in wanted.values() for series in named.values()]
    runner.begin(everything)
    warn_if_slow(runner, worthwhile)
    for plan in worthwhile:
        if not is_played(plan.series):
            played = runner.play_first("The verdict", list(plan.of_verdict.values()))
            found = conclude(plan, _named(plan.of_verdict, played), runner.info(plan.series[DEMO]))
            log.info(f"Verdict on {plan.name}: {found.verdict}. {found.sentence}")
    played = runner.play("The rest of the evidence", everything)
    return {game: _named(named, played) for game, named in wanted.items()}


def play_quick(runner: Runner, plans: Sequence[GamePlan]) -> dict[str, Conditions]:
    def play(plan: GamePlan, wanted: Mapping[str, Series], count: int) -> Conditions:
        return _named(wanted, runner.play_first(f"{plan.name}, to seed {count}", [*wanted.values()], count))

    runner.introduce(plan.series[DEMO] for plan in plans)
    return {plan.name: until_settled(plan, partial(play, plan)) for plan in plans}


def until_settled(plan: GamePlan, source: Source) -> Conditions:
    """Take more seeds until they give a verdict, or until `source` has no more."""
    steps = [count for count in (*FIRST_STEPS, *LOOKS) if count < len(plan.seeds)] + [len(plan.seeds)]
    known: Conditions = {}
    for count in steps[: len(FIRST_STEPS) + 1]:
        known = source(plan.without_model, count) or known
    if not known or too_short(known):
        return known
    for count in steps:
        if not (source(plan.without_model, count) and (found := source(plan.of_ability, count))):
            break
        word = word_of(Table({name: played.scores for name, played in found.items()}, repeated=True))
        # Only an agent that can play raises the question of whether it drives the demo.
        if word == "model" and not (found := source(plan.of_verdict, count)):
            break
        known = found
        if word != "inconclusive":
            break
    return known


def known_so_far(plan: GamePlan, blocks: FinishedBlocks) -> Conditions:
    """Return the most seeds that a stopped audit can judge, in each condition that has them all."""

    def finished(wanted: Mapping[str, Series], count: int) -> Conditions | None:
        found = {name: played for name, series in wanted.items() if (played := blocks.played(series, count))}
        return found if len(found) == len(wanted) else None

    if plan.quick:
        return until_settled(plan, finished)
    ends = {plan.seeds.index(block.recordings[-1].seed) + 1 for block in blocks.of(plan.series[DEMO])}
    for count in sorted(ends - {1}, reverse=True):
        if finished(plan.of_verdict, count):
            return {name: played for name, series in plan.series.items() if (played := blocks.played(series, count))}
    return finished(plan.without_model, len(plan.seeds)) or {}


def _named(wanted: Mapping[str, Series], played: Mapping[Series, Played]) -> Conditions:
    return {name: played[series] for name, series in wanted.items()}
