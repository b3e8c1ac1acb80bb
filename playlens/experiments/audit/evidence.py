"""An audit's strongest evidence, in words."""

from statistics import fmean

from playlens.demos.conditions import FIRST, LAST, UNSURE
from playlens.experiments.audit.result import GameAudit
from playlens.experiments.audit.verdict import ALONE, CODE_UP_TO, DEMO, MODEL_FROM, SWAPPED, WITHOUT_MODEL
from playlens.experiments.statistics import kept_interval
from playlens.formatting import number, percent, percent_range
from playlens.views.view import REWORDED

#: For each condition: what it is compared with, and what it means that the score holds, or that it collapses.
READINGS = {
    ALONE: (
        DEMO,
        "It scores about as well with no help at all.",
        "Without the help, it plays little better than chance.",
    ),
    "blind": (DEMO, "It scores about as well when it cannot see the game.", "It fails when it cannot see the game."),
    SWAPPED: (
        DEMO,
        "Swapping the options' descriptions does it no harm.",
        "It fails when the options' descriptions are swapped.",
    ),
    **dict.fromkeys(
        (*WITHOUT_MODEL, UNSURE, FIRST, LAST), (DEMO, "The demo scores about as well with no model in it.", None)
    ),
    "reversed": (DEMO, None, "It fails when the options come in another order."),
    REWORDED: (
        ALONE,
        "It plays about as well when the game is told in other words.",
        "It fails when the game is told in other words.",
    ),
}


def evidence(game: GameAudit) -> list[tuple[str, str]]:
    """Return each claim with its figures.

    One is made only where the interval, and not the mean alone, points that way.
    """
    chance = game.scores[game.chance]
    found: dict[str, str] = {}
    for name, (against, holds, collapses) in READINGS.items():
        if name not in game.scores or (game.kept if against == DEMO else game.reworded_kept) is None:
            continue
        gain, whole = ([a - b for a, b in zip(game.scores[n], chance, strict=True)] for n in (name, against))
        part, total, base = ([game.sign * score for score in game.scores[n]] for n in (name, against, game.chance))
        low, high = kept_interval(part, total, base, game.paired, game.quick)
        share = fmean(gain) / fmean(whole)
        steady, ruined = share >= MODEL_FROM and low > CODE_UP_TO, share <= CODE_UP_TO and high < MODEL_FROM
        if claim := holds if steady else collapses if ruined else None:
            mean, other, floor = (number(fmean(scores)) for scores in (game.scores[name], game.scores[against], chance))
            where = "in the demo" if against == DEMO else "in our words"
            found.setdefault(claim, f"A mean of {mean}, against {other} {where} and {floor} by chance.")
    if game.verdict == "code" and game.kept is None:
        mean, floor = number(fmean(game.scores[DEMO])), number(fmean(chance))
        found["It scores about as well on random answers."] = f"A mean of {floor}, against {mean} with its model."
    return list(found.items())


def kept_in_words(share: float) -> str:
    """A score below chance keeps nothing, not a negative share."""
    return "None" if share < 0.005 else percent(share)


def range_in_words(bounds: tuple[float | None, float | None] | None) -> str:
    low, high = bounds or (None, None)
    if low is not None and low < 0.005:
        return "none" if high is not None and high < 0.005 else percent_range((None, high))
    return percent_range((low, high))


def why_inconclusive(game: GameAudit) -> str | None:
    if game.verdict != "inconclusive" or game.kept is None or game.outside:
        return None
    return (
        f"The figure below is only a best guess from {len(game.seeds):,} seeds. The truth could be "
        f"{range_in_words(game.interval).replace('unbounded', 'anything')}, and a verdict needs all of that to lie "
        f"above {percent(MODEL_FROM)}, below {percent(CODE_UP_TO)}, or between the two."
    )
