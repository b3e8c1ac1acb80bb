"""What a ranking shows: its groups of agents that the seeds cannot tell apart, and one sentence."""

from playlens.episodes.seeds import parse_seeds
from playlens.experiments.bench.result import Bench, Standing
from playlens.experiments.bench.scoring import family_of
from playlens.formatting import counted, listed
from playlens.games.registry import title_of

MOST_NAMED = 4


def tiers(bench: Bench) -> dict[int, list[Standing]]:
    """Return the ranked agents by their rank, best first."""
    by_rank: dict[int, list[Standing]] = {}
    for one in bench.ranking:
        if one.rank:
            by_rank.setdefault(one.rank, []).append(one)
    return by_rank


def sentence(bench: Bench) -> str:
    """Return the finding, in words that are true when they are quoted alone."""
    best, *others = tiers(bench).values()
    unaided = f"with no help on {_games(bench)}, where chance is 0 and the autopilot 100"
    if len(best) == 1:
        trained = f", which was trained on {_trained_games(best[0], bench)}," if best[0].trained_on else ""
        lead = f"{best[0].name}{trained} scores {_scores(best)} {unaided}"
        if not others:
            return f"{lead}."
        count = 1 + sum(map(len, others))
        return f"{lead}, and is the best of {count}; {_next(others[0])}."
    names = listed([one.name for one in best]) if len(best) <= MOST_NAMED else f"{len(best)} agents"
    if trained_ones := [one.name for one in best if one.trained_on]:
        who = "all" if len(trained_ones) == len(best) else listed(trained_ones)
        names += f" ({who} trained on games in this ranking)"
    seeds = counted(len(parse_seeds(bench.plan.seeds)), "seed")
    if others:
        return f"{names} play best, scoring {_scores(best)} {unaided}, and {seeds} show no one winner among them."
    return f"{seeds} show no winner among {names}, which score {_scores(best)} {unaided}."


def _next(tier: list[Standing]) -> str:
    names = listed([one.name for one in tier])
    if len(tier) == 1:
        return f"next is {names}, with {_scores(tier)}"
    return f"{names} are tied for next, with {_scores(tier)}"


def _scores(tier: list[Standing]) -> str:
    top, bottom = (round(one.score or 0) for one in (tier[0], tier[-1]))
    return f"{top:,}" if top == bottom else f"{bottom:,} to {top:,}"


def _games(bench: Bench) -> str:
    """Name the games that count. Where they are many, each family is named once."""
    if len(bench.games) <= MOST_NAMED:
        return listed([title_of(game) for game in bench.games])
    families = dict.fromkeys(title_of(family_of(game)) for game in bench.games)
    return f"{len(bench.games)} games drawn from {listed(list(families))}"


def _trained_games(one: Standing, bench: Bench) -> str:
    if len(bench.games) == 1:
        return "this game"
    return "these games" if len(one.trained_on) == len(bench.games) else "some of these games"
