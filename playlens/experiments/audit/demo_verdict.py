"""The verdict on someone's demo. From outside, `model` has to be earned three times.

The agent's answers drive the score, it needs the state to give them, and nothing else in a request gives them away.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from playlens.demos.conditions import FIRST, LAST, RANDOM, UNSURE
from playlens.experiments.audit.verdict import (
    ALONE,
    CODE_UP_TO,
    DEMO,
    MODEL_FROM,
    Finding,
    Table,
    Word,
    alone_keeps,
    judge,
    more_would,
    seeds_to_settle,
    word_of,
)
from playlens.experiments.statistics import Interval, beats, kept_interval, mean_interval
from playlens.formatting import listed, number

BLIND, DEMO_RANDOM = "blind", "demo:random"
#: The conditions that have no model, and what it means if one of them keeps the gain.
STAND_INS = {
    DEMO_RANDOM: "on random answers, as long as its own help is on",
    FIRST: "if the first option is always taken",
    LAST: "if the last option is always taken",
    UNSURE: "on answers with no confidence",
}
#: Random answers play well if they are shown to reach this share of the best score in any run.
WELL_FROM = 0.75
OWN_CODE, HELP_LEFT = "The demo's own code is playing", "Some help may be left"
HELP_OR_FACT = "Help, or a fact of the game?"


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
    #: Where the usual one would mislead. If the verdict is `inconclusive`, more seeds would not change it.
    headline: str | None = None


def withheld(finding: Finding, sentence: str, headline: str) -> Verdict:
    """Give no verdict and no share."""
    return Verdict(
        replace(
            finding,
            verdict="inconclusive",
            sentence=sentence,
            kept=None,
            interval=(None, None),
            code_kept=None,
            more_seeds=None,
        ),
        headline,
    )


def share_kept(table: Table, name: str, of: str = DEMO) -> float:
    whole = (table[of] - table[RANDOM]).mean()
    return float((table[name] - table[RANDOM]).mean() / whole) if whole > 0 else 0


def first_finding(table: Table, agent: str) -> Finding:
    scores = {name: list(table[name]) for name in (DEMO, ALONE, RANDOM)}
    return judge(scores, labelled=False, agent=agent, paired=table.paired, repeated=table.repeated)


def from_outside(table: Table, agent: str, sign: int, doubts: Doubts) -> Verdict:
    """In `table` higher is better. Times `sign`, its scores are as the demo printed them."""
    finding = first_finding(table, agent)
    if found := _without_a_gain(finding, table, agent, sign):
        return found
    if finding.kept is None:
        return Verdict(finding)
    stand_ins = [name for name in STAND_INS if name in table]
    finding = replace(finding, code_kept=max((round(share_kept(table, name), 4) for name in stand_ins), default=None))
    word, keeps = _word(table), alone_keeps(share_kept(table, ALONE))
    playing = (name for name in stand_ins if _bounds(table, name)[0] >= MODEL_FROM)
    by_code = next((f"the demo scores as well {STAND_INS[name]}" for name in playing), None)
    also = f" Code can play with no model: {by_code}." if by_code else ""
    if word != "code" and share_kept(table, ALONE) > CODE_UP_TO:
        if giveaway := doubts.giveaway():
            return withheld(finding, giveaway + also, HELP_LEFT)
        if _plays_blind(table):
            return withheld(
                finding, f"The demo scores as well when {agent} cannot see the state. {doubts.blind()}{also}", HELP_LEFT
            )
    if word in ("code", "shared") and (lost := doubts.lost_fact()):
        return withheld(finding, lost + also, HELP_OR_FACT)
    if word == "inconclusive":
        more = seeds_to_settle(table, _word)
        remedy = more_would(more, len(table[DEMO]))
        sentence = f"These seeds cannot say whether {_open_question(table, agent)}, and {remedy} settle it."
        return Verdict(replace(finding, verdict=word, sentence=sentence, more_seeds=more))
    sentence = {
        "either": f"{agent} can play, but so can code, since {by_code}: {keeps}.",
        "code": f"Code is playing, not {agent}: {keeps}{f', and {by_code}' if by_code else ''}.",
    }.get(word, finding.sentence)
    return Verdict(replace(finding, verdict=word, sentence=sentence, more_seeds=None))


def _word(table: Table) -> Word:
    """Return what the scores alone say."""
    word = word_of(Table({name: table[name] for name in (DEMO, ALONE, RANDOM)}, table.paired, table.repeated))
    bounds = [_bounds(table, name) for name in STAND_INS if name in table]
    code_plays = any(low >= MODEL_FROM for low, _ in bounds)
    if word in ("code", "chance") or (code_plays and _bounds(table, ALONE)[1] < MODEL_FROM):
        return "chance" if word == "chance" else "code"
    if word == "inconclusive" or not _needs_the_state(table):
        return "inconclusive"
    return "either" if code_plays else word if all(high < MODEL_FROM for _, high in bounds) else "inconclusive"


def _bounds(table: Table, name: str, of: str = DEMO) -> Interval:
    return kept_interval(table[name], table[of], table[RANDOM], table.paired, table.repeated)


def _needs_the_state(table: Table) -> bool:
    return BLIND in table and all(_bounds(table, BLIND, of)[1] < MODEL_FROM for of in (DEMO, ALONE))


def _plays_blind(table: Table) -> bool:
    return BLIND in table and any(
        share_kept(table, BLIND, of) >= MODEL_FROM and _bounds(table, BLIND, of)[0] > CODE_UP_TO for of in (DEMO, ALONE)
    )


def _open_question(table: Table, agent: str) -> str:
    if first_finding(table, agent).verdict == "inconclusive":
        return f"{agent} or code is playing"
    return "code could play with no model" if _needs_the_state(table) else f"{agent} needs to see the state"


def _without_a_gain(finding: Finding, table: Table, agent: str, sign: int) -> Verdict | None:
    """Here chance is the demo itself on random answers, so it may be good play."""
    demo, chance = (number(sign * table[name].mean()) for name in (DEMO, RANDOM))
    figures = f"it averages {chance} on random answers, and {demo} on those of {agent}"
    # Nobody has told us what a good score is, so this goes by the scores' own best, or by answers changing nothing.
    best, (low, _) = max(map(max, table.values())), mean_interval(table[RANDOM]) or (0, 0)
    unmoved = all(np.array_equal(scores, table[RANDOM]) for scores in table.values()) and table[RANDOM].any()
    if not finding.help_harms and (unmoved or (best > 0 and low >= WELL_FROM * best)):
        if beats(table[DEMO], table[RANDOM], 0):
            sentence = (
                f"{OWN_CODE} for the most part, if its scores start from 0: {figures}. "
                "If they start higher, make it print only the points that it earns."
            )
            return withheld(finding, sentence, f"{OWN_CODE}, if scores start from 0")
        # Scores that merely lie close together are no sign of good play.
        top = table[DEMO] if table.paired else best
        if all(np.mean(table[name] == top) >= 0.5 for name in (RANDOM, FIRST, LAST) if name in table):
            sentence = f"{OWN_CODE}: {figures}."
            return Verdict(
                replace(finding, verdict="code", sentence=sentence, kept=None, interval=None, more_seeds=None), OWN_CODE
            )
    if finding.verdict != "chance":
        return None
    sentence = f"The demo scores no better with its model: {figures}. If that is good play, it is the demo's own code."
    return Verdict(replace(finding, sentence=sentence + _better_without(table, sign)))


def _better_without(table: Table, sign: int) -> str:
    better = [n for n in STAND_INS if n in table and beats(table[n], table[DEMO], 0, table.paired, table.repeated)]
    said = [f"{number(sign * table[name].mean())} {STAND_INS[name]}" for name in better]
    return f" With no model it does better: {listed(said)}." if said else ""
