"""From each condition's scores to one word and one sentence."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from playlens.experiments.statistics import Interval, beats, share_interval

Word = Literal["model", "either", "code", "shared", "chance", "inconclusive"]
Scores = Mapping[str, Sequence[float]]

DEMO, ALONE, CEILING, SWAPPED = "demo", "alone", "autopilot", "swapped"
WITHOUT_MODEL = ("demo:random", "demo:parrot")
MODEL_FROM, CODE_UP_TO = 0.8, 0.2
# A gain matters if it is this share of chance's score, and this share of the way from chance to the ceiling.
MARGIN_OF_CHANCE, MARGIN_OF_CEILING = 0.05, 0.02
# Under lying labels, an agent that keeps less than this was following them.
FOLLOWS_BELOW = 0.5
GROWTHS = (2, 3, 4, 6, 8, 12, 16, 24, 32, 64)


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


def is_baseline(condition: str) -> bool:
    return condition in ("chance", "random", "constant") or condition.startswith("constant:")


def judge(scores: Scores, labelled: bool = True) -> Finding:
    """`labelled` says that the demo's options carry labels, so that `swapped` makes them lie."""
    table = {name: np.asarray(values, float) for name, values in scores.items()}
    baselines = [name for name in table if is_baseline(name)]
    chance_name = max(baselines, key=lambda name: table[name].mean())
    chance = table[chance_name]
    reach = table[CEILING].mean() - chance.mean() if CEILING in table else 0
    margin = max(MARGIN_OF_CHANCE * abs(chance.mean()), MARGIN_OF_CEILING * reach)
    harms = beats(table[ALONE], table[DEMO], margin)
    if not all(beats(table[DEMO], table[name], margin) for name in baselines):
        sentence = "The demo is not shown to play better than chance, so there is no gain to give anyone credit for."
        return Finding("chance", sentence, None, None, None, chance_name, None, harms)

    whole = table[DEMO] - chance
    shares = {name: float((values - chance).mean() / whole.mean()) for name, values in table.items()}
    interval = share_interval(table[ALONE] - chance, whole)
    word, more_seeds = _word(interval), None
    if word == "model" and labelled and shares.get(SWAPPED, 1) < FOLLOWS_BELOW:
        word = "either"
    if word == "inconclusive":
        more_seeds = _more_seeds(table[ALONE] - chance, whole)
    low, high = (round(bound, 4) if math.isfinite(bound) else None for bound in interval)
    code_kept = max((round(shares[name], 4) for name in WITHOUT_MODEL if name in shares), default=None)
    sentence = _sentence(word, shares[ALONE], more_seeds)
    return Finding(word, sentence, round(shares[ALONE], 4), (low, high), code_kept, chance_name, more_seeds, harms)


def _word(interval: Interval) -> Word:
    low, high = interval
    if low >= MODEL_FROM:
        return "model"
    if high <= CODE_UP_TO:
        return "code"
    return "shared" if low > CODE_UP_TO and high < MODEL_FROM else "inconclusive"


def _more_seeds(gain: np.ndarray, whole: np.ndarray) -> int | None:
    """How many more seeds like these would settle it; None if the share sits on a boundary."""
    settled = (k for k in GROWTHS if _word(share_interval(np.tile(gain, k), np.tile(whole, k))) != "inconclusive")
    return next(((growth - 1) * len(gain) for growth in settled), None)


def _sentence(word: Word, kept: float, more_seeds: int | None) -> str:
    share = f"{kept:.0%}" if kept >= 0.005 else "none"
    keeps = f"alone it keeps {share} of the demo's gain over chance"
    remedy = f"about {more_seeds} more would" if more_seeds else "it lies so near a boundary that more are unlikely to"
    return {
        "model": f"The agent is playing: {keeps}.",
        "either": f"The agent can play, but follows the labels when they lie, "
        f"so code drives the demo as shown: {keeps}.",
        "code": f"Code is playing, not the agent: {keeps}.",
        "shared": f"The agent and code share the work: {keeps}.",
        "inconclusive": f"These seeds cannot say who is playing, and {remedy} settle it: {keeps}.",
    }[word]
