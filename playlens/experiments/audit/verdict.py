"""From each condition's scores to one word and one sentence."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from playlens.episodes.assists import AUTOPILOT
from playlens.experiments.statistics import LOOKS, beats, gain_interval, kept_interval
from playlens.views.view import REWORDED

Word = Literal["model", "either", "code", "shared", "chance", "inconclusive"]
Scores = Mapping[str, Sequence[float]]

DEMO, ALONE, CEILING, SWAPPED = "demo", "alone", AUTOPILOT.name, "swapped"
UNSHIELDED, UNSHIELDED_SWAPPED = "unshielded", "unshielded:swapped"
#: Only a demo that lists the best option first has this: the demo with the worst first, and no shield.
WORST_FIRST = "worst-first"
#: Only in a game of turns, where a fixed order of preference among the legal moves can beat every baseline.
ALONE_BLIND = "alone:blind"
WITHOUT_MODEL = ("demo:random", "demo:parrot")
#: The verdicts that credit the agent with some play of its own.
CREDITED = ("model", "either", "shared")
MODEL_FROM, CODE_UP_TO = 0.8, 0.2
# A gain matters if it is this share of chance's score, and this share of the way from chance to the ceiling.
MARGIN_OF_CHANCE, MARGIN_OF_CEILING = 0.05, 0.02
# A demo is at chance only if its gain is shown to be under this share of that way, or within the baselines' spread.
NEGLIGIBLE_OF_CEILING = 0.1
# Under lying labels, an agent that keeps less than this was following them.
FOLLOWS_BELOW = 0.5
#: Fewer seeds than this cannot show that more would be of no use.
FEWEST_TO_FORESEE = 8
GROWTHS = (2, 3, 4, 6, 8, 12, 16, 24, 32, 64)


class Table(dict[str, np.ndarray]):
    """Each condition's scores, whether a seed is the same game in all of them, and whether they are looked at often."""

    def __init__(self, scores: Mapping[str, ArrayLike], paired: bool = True, repeated: bool = False) -> None:
        super().__init__({name: np.asarray(values, float) for name, values in scores.items()})
        self.paired, self.repeated = paired, repeated


@dataclass(frozen=True)
class Finding:
    verdict: Word
    sentence: str
    #: (alone − chance) / (demo − chance), and its 95% interval. A bound that the seeds do not give is None.
    kept: float | None
    interval: tuple[float | None, float | None] | None
    #: The same share for the best demo that has no model in it.
    code_kept: float | None
    #: The baseline that stands for chance.
    chance: str
    more_seeds: int | None
    help_harms: bool
    #: (reworded − chance) / (alone − chance), and its interval. None unless the agent alone beats chance.
    reworded_kept: float | None
    reworded_interval: tuple[float | None, float | None] | None


def is_baseline(condition: str) -> bool:
    return condition in ("chance", "random", "constant") or condition.startswith("constant:")


def judge(
    scores: Scores,
    labelled: bool = True,
    made_by_code: float = 0,
    agent: str = "the agent",
    paired: bool = True,
    repeated: bool = False,
) -> Finding:
    """`labelled` says that the demo's options carry labels, so that `swapped` makes them lie.

    `made_by_code` is the share of the demo's decisions that code made, whether or not the agent agreed.
    """
    table = Table(scores, paired, repeated)
    chance_name = _best_baseline(table)
    chance, word = table[chance_name], word_of(table)
    harms = beats(table[ALONE], table[DEMO], _margin(table), paired, repeated)
    reworded = _reworded_share(table)
    more_seeds = seeds_to_settle(table) if word == "inconclusive" else None
    remedy = more_would(more_seeds, len(chance))
    if word == "chance":
        sentence = f"The demo of {agent} plays no better than chance, so there is no gain to give anyone credit for."
        return Finding(word, sentence, None, None, None, chance_name, None, harms, *reworded)
    if not _beats_chance(table):
        sentence = f"These seeds cannot say whether the demo of {agent} beats chance, and {remedy} settle it."
        return Finding(word, sentence, None, (None, None), None, chance_name, more_seeds, harms, *reworded)

    whole = table[DEMO] - chance
    shares = {name: float((values - chance).mean() / whole.mean()) for name, values in table.items()}
    low, high = _bounds(table, ALONE, DEMO)
    code_kept = max((round(shares[name], 4) for name in WITHOUT_MODEL if name in shares), default=None)
    why_not = _why_code_drives(shares, labelled, made_by_code) if word == "model" else None
    word = "either" if why_not else word
    keeps = alone_keeps(shares[ALONE])
    subject = "The agent" if agent == "the agent" else agent
    helped = f", and code made {_percent(made_by_code)} of the decisions" if made_by_code else ""
    sentence = {
        "model": f"{subject} is playing: {keeps}{helped}.",
        "either": f"{subject} can play, but {why_not}, so code drives the demo as shown: {keeps}.",
        "code": f"Code is playing, not {agent}: {keeps}.",
        "shared": f"{subject} and code share the work: {keeps}.",
        "inconclusive": f"These seeds cannot say whether {agent} or code is playing, and {remedy} settle it.",
    }[word]
    kept, bounds = reworded
    surely = bounds and bounds[1] is not None and bounds[1] < MODEL_FROM
    if word not in ("inconclusive", "code") and kept is not None and kept < FOLLOWS_BELOW and surely:
        sentence += f" {subject} depends on our wording: in other words it keeps {share_words(kept)} of its own gain."
    return Finding(
        word, sentence, round(shares[ALONE], 4), (low, high), code_kept, chance_name, more_seeds, harms, *reworded
    )


def no_room_to_gain(scores: Scores) -> Finding:
    """Where even the autopilot gains nothing over chance, that the demo does not says nothing of it."""
    return unjudged(
        scores,
        "Even the autopilot does no better than chance in these games, so they cannot show who is playing.",
    )


def unjudged(scores: Scores, sentence: str) -> Finding:
    chance = _best_baseline(Table(scores, paired=True))
    return Finding("inconclusive", sentence, None, (None, None), None, chance, None, False, None, None)


def is_a_habit(scores: Scores, repeated: bool) -> bool:
    """Return whether an agent that beats chance alone may do as well without seeing the game."""
    table = Table(scores, repeated=repeated)
    if ALONE_BLIND not in table:
        return False
    blind, alone = ((table[name] - table[_best_baseline(table)]).mean() for name in (ALONE_BLIND, ALONE))
    most = _bounds(table, ALONE_BLIND, ALONE)[1]
    return bool(blind >= FOLLOWS_BELOW * alone and (most is None or most >= MODEL_FROM))


def ceiling_is_chance(scores: Scores) -> bool:
    return CEILING in scores and _reach(Table(scores, paired=True)) <= 0


def word_of(table: Table) -> Word:
    """Return what the scores alone say. Whether a capable agent also drives the demo is decided afterwards."""
    chance = table[_best_baseline(table)]
    if table.repeated and len(chance) < LOOKS[0]:
        return "inconclusive"
    if not _beats_chance(table):
        # Failing to show a gain is not showing that there is none: the seeds must rule out one that matters.
        luck = max(values.std(ddof=1) for name, values in table.items() if is_baseline(name))
        # However noisy the game, half of all that there is to gain matters.
        luck = min(luck, _reach(table) / 2) if _reach(table) > 0 else luck
        demo = table[DEMO]
        if table.repeated:
            # An early look may have missed a rare success, so one is supposed.
            best = max(values.max() for values in table.values())
            demo, chance = np.append(demo, best), np.append(chance, chance.mean())
        most = (gain_interval(demo, chance, table.paired, table.repeated) or (0, math.inf))[1]
        return "chance" if most <= max(luck, _margin(table), NEGLIGIBLE_OF_CEILING * _reach(table)) else "inconclusive"
    low, high = kept_interval(table[ALONE], table[DEMO], chance, table.paired, table.repeated)
    if low >= MODEL_FROM:
        return "model"
    if high <= CODE_UP_TO:
        return "code"
    return "shared" if low > CODE_UP_TO and high < MODEL_FROM else "inconclusive"


def _reworded_share(table: Table) -> tuple[float | None, tuple[float | None, float | None] | None]:
    if REWORDED not in table or not _beats_chance(table, ALONE):
        return None, None
    gain, whole = (table[name] - table[_best_baseline(table)] for name in (REWORDED, ALONE))
    return round(float(gain.mean() / whole.mean()), 4), _bounds(table, REWORDED, ALONE)


def _bounds(table: Table, part: str, whole: str) -> tuple[float | None, float | None]:
    bounds = kept_interval(table[part], table[whole], table[_best_baseline(table)], table.paired, table.repeated)
    low, high = (round(bound, 4) if math.isfinite(bound) else None for bound in bounds)
    return low, high


def _why_code_drives(shares: Mapping[str, float], labelled: bool, made_by_code: float) -> str | None:
    """Return why an agent that can play alone still did not drive the demo, if it did not."""
    if made_by_code > CODE_UP_TO:
        return f"code made {_percent(made_by_code)} of the decisions"
    if labelled and shares.get(UNSHIELDED_SWAPPED, shares.get(SWAPPED, 1)) < FOLLOWS_BELOW:
        return "follows the labels when they lie"
    if shares.get(WORST_FIRST, 1) < FOLLOWS_BELOW:
        return "follows the options' order when it lies"
    # A few decisions can be the only ones that matter.
    if made_by_code and shares.get(UNSHIELDED, 1) < MODEL_FROM:
        return "in the demo it fails without the shield or fallback"
    return None


def _best_baseline(table: Table) -> str:
    return max(filter(is_baseline, table), key=lambda name: table[name].mean())


def _reach(table: Table) -> float:
    return float(table[CEILING].mean() - table[_best_baseline(table)].mean()) if CEILING in table else 0


def _margin(table: Table) -> float:
    return max(MARGIN_OF_CHANCE * abs(table[_best_baseline(table)].mean()), MARGIN_OF_CEILING * _reach(table))


def _beats_chance(table: Table, condition: str = DEMO) -> bool:
    margin = _margin(table)
    return all(
        beats(table[condition], table[name], margin, table.paired, table.repeated)
        for name in table
        if is_baseline(name)
    )


def seeds_to_settle(table: Table, rule: Callable[[Table], Word] = word_of) -> int | None:
    """Return how many more seeds like these would settle it; None if it sits on a boundary."""
    grown = ((growth, {name: np.tile(values, growth) for name, values in table.items()}) for growth in GROWTHS)
    return next(
        (
            (growth - 1) * len(table[DEMO])
            for growth, larger in grown
            if rule(Table(larger, table.paired, table.repeated)) != "inconclusive"
        ),
        None,
    )


def more_would(more_seeds: int | None, seeds: int) -> str:
    if more_seeds or seeds < FEWEST_TO_FORESEE:
        return f"about {more_seeds} more would" if more_seeds else "more may"
    return "the result is so near the line between two verdicts that more are unlikely to"


def alone_keeps(kept: float) -> str:
    return f"alone it keeps {share_words(kept)} of the demo's gain over chance"


def share_words(kept: float) -> str:
    """Below chance nothing is kept, and above the whole no more than all."""
    return "none" if kept < 0.005 else "all" if kept >= 0.995 else f"{kept:.0%}"


def _percent(share: float) -> str:
    return f"{share:.0%}" if 0.01 <= share <= 0.99 or share == 1 else "under 1%" if share < 0.01 else "over 99%"
