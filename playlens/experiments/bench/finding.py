"""What a ranking shows: its groups of agents that the seeds cannot tell apart, and one sentence."""

from playlens.episodes.seeds import parse_seeds
from playlens.experiments.bench.result import Bench, Standing
from playlens.formatting import counted, listed

MOST_NAMED = 4


def tiers(bench: Bench) -> dict[int, list[Standing]]:
    """Return the ranked agents by their shared place. A group runs to the last agent that is tied with its first."""
    left, found, place = [one for one in bench.ranking if one.rank], {}, 1
    while left:
        first = left[0]
        size = 1 + max(at for at, one in enumerate(left) if one.score == first.score or one.agent in first.tied_with)
        found[place], left, place = left[:size], left[size:], place + size
    return found


def sentence(bench: Bench) -> str:
    best, *others = tiers(bench).values()
    seeds, scale = counted(len(parse_seeds(bench.plan.seeds)), "seed"), "where chance is 0 and the autopilot 100"
    top, bottom = (round(one.score or 0) for one in (best[0], best[-1]))
    if len(best) == 1:
        trained = ", which was trained on games played here," if best[0].trained_on else ""
        lead = f"{best[0].name}{trained} scores {top:,} with no help, {scale}"
        if not others:
            return f"{lead}."
        second, count = others[0][0], sum(map(len, others)) + 1
        return f"{lead}, and is the best of {count}; next is {second.name}, with {round(second.score or 0):,}."
    names = listed([one.name for one in best]) if len(best) <= MOST_NAMED else f"{len(best)} agents"
    if trained_ones := [one.name for one in best if one.trained_on]:
        who = "all" if len(trained_ones) == len(best) else listed(trained_ones)
        names += f" ({who} trained on games played here)"
    scores = f"{top:,}" if top == bottom else f"{bottom:,} to {top:,}"
    if others:
        return f"{names} play best with no help, scoring {scores} {scale}, and {seeds} show no one winner among them."
    return f"{seeds} show no winner among {names}, which score {scores} with no help, {scale}."
