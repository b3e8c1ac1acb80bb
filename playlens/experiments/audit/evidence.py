"""An audit's finding in words. They all come from its verdict and scores, and claim no more than the verdict."""

from collections.abc import Mapping
from statistics import fmean

from playlens.demos.conditions import FIRST, LAST, UNSURE
from playlens.episodes.assists import Assist
from playlens.experiments.audit.result import GameAudit
from playlens.experiments.audit.verdict import (
    ALONE,
    CODE_UP_TO,
    CREDITED,
    DEMO,
    MODEL_FROM,
    SWAPPED,
    UNSHIELDED_SWAPPED,
    WITHOUT_MODEL,
    share_words,
)
from playlens.experiments.statistics import kept_interval
from playlens.formatting import listed, number, percent
from playlens.games.registry import title_of
from playlens.views.view import REWORDED

HEADLINES = {
    "model": "The model is playing",
    "code": "Code is playing",
    "either": "The model can play, but code drives",
    "shared": "Model and code share the work",
    "chance": "No better than chance",
}
WITHOUT_AGENT = (*WITHOUT_MODEL, UNSURE, FIRST, LAST)
#: For each condition: what it is compared with, and what it means that the score holds, or that it collapses.
READINGS = {
    ALONE: (DEMO, "It scores about as well, or better, with no help at all.", "Without the help, it {fails}."),
    "blind": (DEMO, "With the help, it need not even see the game.", "When it cannot see the game, it {fails}."),
    SWAPPED: (
        DEMO,
        "Swapping the options' descriptions does it no harm.",
        "When the options' descriptions are swapped, it {fails}.",
    ),
    **dict.fromkeys(WITHOUT_AGENT, (DEMO, "The demo scores about as well, or better, with no model in it.", None)),
    "reversed": (DEMO, None, "When the options come in another order, it {fails}."),
    REWORDED: (
        ALONE,
        "It plays about as well, or better, when the game is told in other words.",
        "When the game is told in other words, it {fails}.",
    ),
}
#: What takes the place of a claim that would read as a denial of the verdict `model`.
BESIDE_MODEL = dict.fromkeys(WITHOUT_AGENT, "Code could also play this demo, though the agent does not need it to.")


def headline(game: GameAudit) -> str:
    if game.headline or game.verdict in HEADLINES:
        return game.headline or HEADLINES[game.verdict]
    if DEMO not in game.scores:
        return "Not judged yet"
    return "Too few games to tell" if game.wanted_seeds else "Too close to call"


def overall_sentence(games: Mapping[str, GameAudit], agent: str) -> str:
    """Return one sentence for an audit of several games."""
    by_verdict: dict[str, list[str]] = {}
    for name, game in games.items():
        by_verdict.setdefault(game.verdict, []).append(title_of(name))
    clauses = {
        "model": f"{agent} is playing",
        "either": f"{agent} can play, but code drives the demo",
        "shared": f"{agent} and code share the work",
        "code": f"code is playing, not {agent}",
        "chance": f"the demo of {agent} plays no better than chance",
        "inconclusive": "the audit cannot say who is playing",
    }
    said = "; ".join(f"in {listed(titles)}, {clauses[verdict]}" for verdict, titles in by_verdict.items())
    caveats = (caveat for game in games.values() for caveat in game.caveats)
    return " ".join([f"I{said[1:]}.", *dict.fromkeys(caveats)])


def evidence(game: GameAudit) -> list[tuple[str, str]]:
    """Return each claim with its figures.

    One is made only where the interval, and not the mean alone, points that way.
    """
    if DEMO not in game.scores:
        return []
    demo, alone, floor = (number(fmean(game.scores[name])) for name in (DEMO, ALONE, game.chance))
    if game.verdict in ("inconclusive", "chance"):
        means = f"The demo averaged {demo}, the agent alone {alone}, and chance {floor}."
        return [(f"What these {len(game.seeds):,} games gave.", means)]
    if game.kept is None:
        return [("It scores about as well on random answers.", f"A mean of {floor}, against {demo} with its model.")]
    found: dict[str, str] = {}
    for name, (against, _, _) in READINGS.items():
        if claim := _claim(game, name):
            other = f"{demo} in the demo" if against == DEMO else f"{alone} in our words"
            mean = number(fmean(game.scores[_played_as(game, name)]))
            found.setdefault(claim, f"A mean of {mean}, against {other} and {floor} by chance.")
    return list(found.items())


def _claim(game: GameAudit, name: str) -> str | None:
    against, holds, collapses = READINGS[name]
    name = _played_as(game, name)
    if name not in game.scores or (against == ALONE and not _plays_alone(game)):
        return None
    part, whole, chance = ([game.sign * score for score in game.scores[n]] for n in (name, against, game.chance))
    low, high = kept_interval(part, whole, chance, game.paired, game.quick)
    share = (fmean(part) - fmean(chance)) / (fmean(whole) - fmean(chance))
    steady, ruined = share >= MODEL_FROM and low > CODE_UP_TO, share <= CODE_UP_TO and high < MODEL_FROM
    if name == ALONE:
        # This one is the verdict itself, which is not to be made a second time by a looser rule.
        steady, ruined = game.verdict in ("model", "either"), ruined and game.verdict == "code"
    if steady:
        return BESIDE_MODEL.get(name, holds) if game.verdict == "model" else holds
    fails = "plays worse than chance" if high < 0 else f"plays {'little' if share > 0 else 'no'} better than chance"
    return collapses.format(fails=fails) if ruined and collapses else None


def _played_as(game: GameAudit, name: str) -> str:
    """A shield would hide what lying labels do, so this goes by the same condition as the verdict."""
    return UNSHIELDED_SWAPPED if name == SWAPPED and UNSHIELDED_SWAPPED in game.scores else name


def _plays_alone(game: GameAudit) -> bool:
    return game.reworded_kept is not None and game.verdict in CREDITED


def shares(game: GameAudit) -> list[tuple[str, str]]:
    """Return each share that the verdict lets stand, with what it is a share of."""
    if game.kept is None or game.verdict in ("inconclusive", "chance"):
        return []
    found = [(game.kept, f"of the demo's gain is kept by the agent alone. {range_words(game.interval)}")]
    if game.reworded_kept is not None and _plays_alone(game):
        bounds = range_words(game.reworded_interval)
        found.append((game.reworded_kept, f"of its own gain is kept when the game is told in other words. {bounds}"))
    if game.code_kept is not None:
        who = "when a stand-in with no model answers" if game.outside else "by code with no model"
        found.append((game.code_kept, f"of the demo's gain is kept {who}."))
    return [(share_words(share).capitalize(), words.strip()) for share, words in found]


def range_words(bounds: tuple[float | None, float | None] | None) -> str:
    """Put a 95% interval into words. A share is of none to all, so it says nothing past those."""
    low, high = bounds or (None, None)
    least = None if low is None or share_words(low) == "none" else share_words(low)
    most = None if high is None or share_words(high) == "all" else share_words(high)
    if most == "none":
        return "The seeds rule out that it is any."
    if least == "all":
        return "The seeds rule out that it is less."
    if least and most:
        return f"The seeds put it between {least} and {most}."
    return f"The seeds put it at {least} or more." if least else f"The seeds put it at {most} or less." if most else ""


def what_code_did(game: GameAudit, assists: list[Assist], typed: bool) -> tuple[str, str] | None:
    """Return the share of the moves that code made, and what that does and does not count.

    `typed` says that the demo has a view or words of the user's.
    """
    if not game.behaviour or (share := game.behaviour.made_by_code) is None:
        return None
    counts = "of the demo's moves were made or narrowed by code."
    helps = [assist.does for assist in assists if not assist.plays]
    others = [f"code {listed(helps)}"] if helps else []
    others += ["the user's own words are in the request"] if typed else []
    if share > CODE_UP_TO or not others:
        return percent(share, 1), counts
    did_it = "That is what plays this demo" if game.verdict == "code" and not share else "That help is not counted"
    return percent(share, 1), f"{counts} This counts only overrides. Here {listed(others)}. {did_it}."
