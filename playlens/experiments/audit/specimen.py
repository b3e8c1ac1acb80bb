"""One real request of the demo, for the report."""

from contextlib import ExitStack
from typing import NamedTuple

from playlens.episodes.decision import Decision
from playlens.protocol.labels import RANK
from playlens.replays.additions import MarkedRequest, marked_decisions
from playlens.replays.games import open_games
from playlens.replays.reader import Replay


class Specimen(NamedTuple):
    #: Where it comes from, such as "frame 12".
    origin: str
    request: MarkedRequest
    probabilities: dict[str, float] | None


def specimen_of(replay: Replay, own_game: str) -> Specimen | None:
    """From the first moment at which the choice matters most. None if the agent was never asked."""
    chosen = max((decision for decision in replay.decisions() if decision.request), key=_stakes, default=None)
    if chosen is None:
        return None
    with ExitStack() as stack:
        (game,) = open_games(stack, replay, own_game).first(1)
        marked = next(found for decision, _, found in marked_decisions(replay, game) if decision.frame == chosen.frame)
    return marked and Specimen(f"frame {chosen.frame:,}", marked, chosen.probabilities)


def _stakes(decision: Decision) -> int:
    ranks = [RANK[outcome.verdict] for outcome in (decision.outcomes or {}).values()]
    return max(ranks) - min(ranks) if ranks else 0
