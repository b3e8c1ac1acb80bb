"""What an audit will cost, said before a slow agent starts and after a stop."""

import logging
from collections.abc import Iterable, Mapping, Sequence

from playlens.experiments.audit.plan import GamePlan
from playlens.experiments.audit.result import GameAudit
from playlens.experiments.audit.verdict import DEMO
from playlens.experiments.probe.moments import MOST_REQUESTS as PROBE_REQUESTS
from playlens.formatting import counted, time_span
from playlens.runs.advice import most_requests
from playlens.runs.runner import Runner
from playlens.runs.series import FinishedBlocks, Series, missing_seeds

#: What a quick audit of one of our games takes at most, and the seeds that it takes, where the case is clear.
QUICK_REQUESTS, USUAL_SEEDS = 12_000, 20
SLOW_FROM_S = 30 * 60

log = logging.getLogger("playlens")


def warn_if_slow(runner: Runner, plans: Sequence[GamePlan]) -> None:
    finished = runner.finished_blocks()
    if (requests := _requests_left((s for plan in plans for s in plan.series.values()), finished)) <= QUICK_REQUESTS:
        return
    asking = (series for plan in plans for series in plan.series.values() if series.has_model)
    series, seed = next((series, seed) for series in asking for seed in missing_seeds(series, finished.of(series)))
    seconds = runner.seconds_a_request(series, try_seed=seed) or 0
    if requests * seconds >= SLOW_FROM_S:
        verdict = _requests_left((series for plan in plans for series in plan.of_verdict.values()), finished)
        probe, quick = (_costing(count, seconds) for count in (PROBE_REQUESTS, QUICK_REQUESTS))
        log.info(
            f"At the pace of {runner.info(series).name}, this takes up to {_costing(requests, seconds)}, and its "
            f"verdict up to about {time_span(verdict * seconds)}. There are two smaller sizes. For each game, "
            f"`probe GAME` takes {probe}, and --quick up to {quick} in a clear case."
        )


def cost_of_more(
    plans: Sequence[GamePlan],
    games: Mapping[str, GameAudit],
    finished: FinishedBlocks,
    used: int | None,
    seconds: float | None,
) -> str:
    """`used` are the requests of a quick audit so far, and `seconds` is the time of one."""
    if used is None:
        left = _requests_left((series for plan in plans for series in plan.series.values()), finished)
        verdict = _requests_left((series for plan in plans for series in plan.of_verdict.values()), finished)
        first = f"A verdict on all the seeds takes up to {_costing(verdict, seconds)} more. " if verdict else ""
        return f"This audit was stopped. {first}To finish it takes up to {_costing(left, seconds)} more."
    begun = [game for game in games.values() if DEMO in game.scores]
    seeds = sum(len(game.seeds) for game in begun)
    unsettled = [game for game in games.values() if game.verdict == "inconclusive" and not game.headline]
    more = sum(game.more_seeds or USUAL_SEEDS for game in unsettled) + USUAL_SEEDS * (len(plans) - len(games))
    if not seeds:
        guess = f"A clear case takes about {USUAL_SEEDS} seeds, and up to {_costing(QUICK_REQUESTS, seconds)}."
    else:
        guess = f"About {more:,} more seeds would take {_costing(round(used / seeds * more, -1), seconds)}."
    return f"This audit was stopped after {counted(used, 'request')}. {guess}"


def _requests_left(conditions: Iterable[Series], finished: FinishedBlocks) -> int:
    asking = [series for series in dict.fromkeys(conditions) if series.has_model]
    return sum(most_requests(s.setup) * len(missing_seeds(s, finished.of(s))) for s in asking)


def _costing(requests: float, seconds: float | None) -> str:
    return f"{requests:,.0f} requests" + (f" (about {time_span(requests * seconds)})" if seconds else "")
