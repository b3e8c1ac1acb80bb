"""The verdict on someone's demo. From outside, `model` has to be earned three times.

The agent's answers drive the score, it needs the state to give them, and nothing else in a request gives them away.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from playlens.demos.conditions import FIRST, LAST, RANDOM, UNSURE
from playlens.experiments.audit.evidence import ALONE, BLIND, DEMO, Evidence
from playlens.experiments.audit.rules import (
    CODE_UP_TO,
    MODEL_FROM,
    Finding,
    Reason,
    Word,
    judge,
    rule_for,
    seeds_to_settle,
)
from playlens.experiments.audit.wording import Subject, scores_in_words, sentence, what_would_settle_it
from playlens.experiments.statistics import beats, mean_interval
from playlens.formatting import counted, listed, number

DEMO_RANDOM = "demo:random"
#: The conditions that have no model, and what it means if one of them keeps the gain.
STAND_INS = {
    DEMO_RANDOM: "on random answers, as long as its own help is on",
    FIRST: "if the first option is always taken",
    LAST: "if the last option is always taken",
    UNSURE: "on answers with no confidence",
}
#: Random answers play well if they are shown to reach this share of the best score in any run.
WELL_FROM = 0.75
REASONS = {
    "model": Reason.PLAYS_ALONE,
    "either": Reason.STAND_IN_PLAYS,
    "shared": Reason.WEAKER_ALONE,
    "code": Reason.FAILS_ALONE,
}
#: With these the verdict waits for the user, and more seeds would not change it.
WITHHELD = (Reason.HELP_LEFT, Reason.HELP_OR_FACT, Reason.WHICH_SCORE, Reason.OWN_CODE_IF_FROM_ZERO)


class Doubts(NamedTuple):
    """What the requests say, beside the scores. Each is asked only if the verdict hangs on it."""

    #: A sentence on what gives the answer away to the agent alone, or None.
    giveaway: Callable[[], str | None]
    #: Why the agent may do as well without the state.
    blind: Callable[[], str]
    #: A sentence on what was removed and may be the game itself, or None.
    lost_fact: Callable[[], str | None]


class Verdict(NamedTuple):
    finding: Finding
    sentence: str


def withheld(evidence: Evidence, reason: Reason, words: str) -> Verdict:
    """Give no verdict and no share."""
    harms = evidence.beats(ALONE, DEMO)
    return Verdict(Finding(verdict="inconclusive", reason=reason, chance=RANDOM, help_harms=harms), words)


def from_outside(evidence: Evidence, subject: Subject, doubts: Doubts) -> Verdict:
    finding = judge(_core(evidence))
    if found := _without_a_gain(evidence, finding, subject):
        return found
    if finding.kept is None:
        return Verdict(finding, sentence(evidence, finding, subject))
    stand_ins = [name for name in STAND_INS if name in evidence]
    finding = replace(finding, code_kept=max((round(evidence.share(name), 4) for name in stand_ins), default=None))
    playing = [name for name in stand_ins if evidence.bounds(name)[0] >= MODEL_FROM]
    by_code = f" With no model, the demo scores as well {STAND_INS[playing[0]]}." if playing else ""
    word = _word(evidence)
    if doubt := _doubt(evidence, word, subject, doubts):
        reason, words = doubt
        return withheld(evidence, reason, words + by_code)
    if word == "inconclusive":
        return _unsettled(evidence, finding, subject)
    finding = replace(finding, verdict=word, reason=REASONS[word], more_seeds=None)
    return Verdict(finding, sentence(evidence, finding, subject) + by_code)


def _core(evidence: Evidence) -> Evidence:
    return evidence.only((DEMO, ALONE, RANDOM))


def _doubt(evidence: Evidence, word: Word, subject: Subject, doubts: Doubts) -> tuple[Reason, str] | None:
    """Return why the requests keep the scores from being believed, if they do."""
    if word != "code" and evidence.share(ALONE) > CODE_UP_TO:
        if giveaway := doubts.giveaway():
            return Reason.HELP_LEFT, giveaway
        if _plays_blind(evidence):
            blind = f"The demo scores as well when {subject.agent} cannot see the state."
            return Reason.HELP_LEFT, f"{blind} {doubts.blind()}"
    if word in ("code", "shared") and (lost := doubts.lost_fact()):
        return Reason.HELP_OR_FACT, lost
    return None


def _word(evidence: Evidence) -> Word:
    """Return what the scores alone say."""
    word = rule_for(_core(evidence)).verdict
    bounds = [evidence.bounds(name) for name in STAND_INS if name in evidence]
    code_plays = any(low >= MODEL_FROM for low, _ in bounds)
    if word in ("code", "chance"):
        return word
    if code_plays and evidence.kept_bounds[1] < MODEL_FROM:
        return "code"
    if word == "inconclusive" or not _needs_the_state(evidence):
        return "inconclusive"
    if code_plays:
        return "either"
    return word if all(high < MODEL_FROM for _, high in bounds) else "inconclusive"


def _needs_the_state(evidence: Evidence) -> bool:
    return BLIND in evidence and all(evidence.bounds(BLIND, of)[1] < MODEL_FROM for of in (DEMO, ALONE))


def _plays_blind(evidence: Evidence) -> bool:
    def keeps_the_gain(of: str) -> bool:
        return evidence.share(BLIND, of) >= MODEL_FROM and evidence.bounds(BLIND, of)[0] > CODE_UP_TO

    return BLIND in evidence and (keeps_the_gain(DEMO) or keeps_the_gain(ALONE))


def _unsettled(evidence: Evidence, finding: Finding, subject: Subject) -> Verdict:
    if finding.verdict == "inconclusive":
        question = f"{subject.agent} or code is playing {subject.game}"
    elif _needs_the_state(evidence):
        question = f"code could play {subject.game} without {subject.agent}"
    else:
        question = f"{subject.agent} needs to see the state to play {subject.game}"
    more = seeds_to_settle(evidence, lambda more: _word(more) == "inconclusive")
    opening = f"{counted(evidence.seeds, 'seed')} cannot say whether {question}"
    words = f"{opening}: {scores_in_words(evidence, subject)}. {what_would_settle_it(more, evidence.seeds)}"
    return Verdict(replace(finding, verdict="inconclusive", reason=Reason.SHARE_UNSURE, more_seeds=more), words)


def _without_a_gain(evidence: Evidence, finding: Finding, subject: Subject) -> Verdict | None:
    """Judge a demo that may play well on random answers. Here that is what chance is."""
    demo, chance = (number(subject.sign * evidence.mean(name)) for name in (DEMO, RANDOM))
    figures = f"it averages {chance} on random answers, and {demo} on those of {subject.agent}"
    own_code = f"The demo's own code is playing {subject.game}"
    best = max(evidence[name].max() for name in evidence.scores)
    if not finding.help_harms and _chance_plays_well(evidence, best):
        if beats(evidence[DEMO], evidence[RANDOM], 0):
            words = (
                f"{own_code} for the most part, if its scores start from 0: {figures}. "
                "If they start higher, make it print only the points that it earns."
            )
            return withheld(evidence, Reason.OWN_CODE_IF_FROM_ZERO, words)
        # Scores that merely lie close together are no sign of good play.
        top = evidence[DEMO] if evidence.paired else best
        if all(np.mean(evidence[name] == top) >= 0.5 for name in (RANDOM, FIRST, LAST) if name in evidence):
            found = replace(finding, verdict="code", reason=Reason.OWN_CODE, kept=None, interval=None, more_seeds=None)
            return Verdict(found, f"{own_code}: {figures}.")
    if finding.verdict != "chance":
        return None
    words = f"The demo plays {subject.game} no better with its model: {figures}."
    return Verdict(finding, f"{words} If that is good play, it is the demo's own code.{_better(evidence, subject)}")


def _chance_plays_well(evidence: Evidence, best: float) -> bool:
    """Go by the scores' own best, or by answers that change nothing, since nobody has said what a good score is."""
    chance = evidence[RANDOM]
    is_unmoved = chance.any() and all(np.array_equal(evidence[name], chance) for name in evidence.scores)
    low, _ = mean_interval(chance) or (0, 0)
    return bool(is_unmoved or (best > 0 and low >= WELL_FROM * best))


def _better(evidence: Evidence, subject: Subject) -> str:
    """Return a sentence on the stand-ins that beat the demo, if any do."""
    said = [
        f"{number(subject.sign * evidence.mean(name))} {meaning}"
        for name, meaning in STAND_INS.items()
        if name in evidence and beats(evidence[name], evidence[DEMO], 0, evidence.paired, evidence.repeated)
    ]
    return f" With no model it does better: {listed(said)}." if said else ""
