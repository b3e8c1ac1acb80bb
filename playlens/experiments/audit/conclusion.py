"""From one game's episodes to its verdict, and what a reader should know before quoting that."""

from collections.abc import Mapping
from dataclasses import replace
from statistics import fmean

from playlens.agents.contract import AgentInfo
from playlens.agents.functions import names_baseline
from playlens.episodes.clock import PAUSED
from playlens.episodes.decision import Switches
from playlens.experiments.audit import behaviour
from playlens.experiments.audit.plan import GamePlan
from playlens.experiments.audit.result import CAPPED, HARM_NOTE, TOO_SHORT, GameAudit
from playlens.experiments.audit.verdict import (
    ALONE,
    ALONE_BLIND,
    CEILING,
    CREDITED,
    DEMO,
    SWAPPED,
    ceiling_is_chance,
    is_a_habit,
    is_baseline,
    judge,
    no_room_to_gain,
    unjudged,
)
from playlens.experiments.habits import habit
from playlens.formatting import number
from playlens.replays.phases import clock_label, speed_label, view_label, words_label
from playlens.runs.advice import latency_advice
from playlens.runs.series import Played
from playlens.views.view import view_of

CAPPED_FROM = 0.25
NOTHING_YET = "The audit was stopped before {} had finished any seeds in all the conditions of the verdict."
ASKED_ONCE_NOTE = (
    "Each request was asked once, and its answer used wherever it came again. If the agent samples its answers, and "
    "the game has few scenes, that one draw can decide the verdict: use a whole audit."
)


def conclude(plan: GamePlan, conditions: Mapping[str, Played], info: AgentInfo) -> GameAudit:
    scores = {name: played.scores for name, played in conditions.items()}
    if DEMO not in conditions:
        seeds, short = [recording.seed for recording in conditions["random"].recordings], too_short(conditions)
        finding = no_room_to_gain(scores) if short else unjudged(scores, NOTHING_YET.format(info.name))
        return GameAudit(
            **vars(finding), seeds=seeds, scores=scores, notes=[], behaviour=None, headline=TOO_SHORT if short else None
        )
    seen = behaviour.summarise(*(conditions.get(name, Played()).counts for name in (DEMO, ALONE, SWAPPED)))
    finding = judge(scores, plan.labelled, seen.made_by_code or 0, info.name, repeated=plan.quick)
    headline = None
    if finding.verdict == "chance" and ceiling_is_chance(scores) and _cut_off(conditions):
        finding, headline = no_room_to_gain(scores), TOO_SHORT
    # With no autopilot to show what there is to gain, our own limit may have come before any of it.
    if finding.verdict == "chance" and plan.quick and CEILING not in scores and _cut_off(conditions, DEMO):
        sentence = f"The demo of {info.name} gains nothing over chance before the frame limit."
        finding, headline = unjudged(scores, sentence), TOO_SHORT
    if finding.verdict in CREDITED and is_a_habit(scores, plan.quick):
        blind, alone = (number(fmean(scores[name])) for name in (ALONE_BLIND, ALONE))
        sentence = (
            f"{info.name} beats chance, but these games do not show that it reads them: alone it averages {alone}, "
            f"and {blind} with the state withheld."
        )
        finding, headline = unjudged(scores, sentence), "A fixed habit may be playing"
    demo = plan.demo
    unusual = [
        "" if demo.clock == PAUSED else clock_label(demo.clock),
        speed_label(demo.speed),
        view_label(Switches.of(demo).view, demo.history),
        words_label(demo.words),
    ]
    caveats = [f"The demo's setup: {', '.join(filter(None, unusual))}."] if any(unusual) else []
    if plan.quick:
        caveats.append(f"The games were short: {demo.max_frames:,} {'moves' if plan.turn_based else 'frames'} each.")
    finding = replace(finding, sentence=" ".join([finding.sentence, *caveats]))
    shown = conditions[DEMO].recordings
    capped = sum(recording.end == "limit" for recording in shown)
    notes = [HARM_NOTE] if finding.help_harms else []
    notes += _habit_notes(conditions, info.name)
    if capped >= CAPPED_FROM * len(shown):
        notes.append(
            f"{CAPPED}: {capped} of {len(shown)} demo episodes reached {plan.demo.max_frames:,} "
            "frames. Longer games may show differences that this hides."
        )
    if view_of(plan.demo.view).own:
        notes.append("The demo's view is the user's code and may hide advice, so it counts as help: alone plays prose.")
    if plan.demo.words:
        notes.append("The user's words may hide advice, so they count as help: alone has the game's own.")
    if plan.name in info.trained_on:
        notes.append("The agent was trained on this game, so this says nothing of games that it has not seen.")
    if plan.quick and not (info.device or names_baseline(info.spec)):
        notes.append(ASKED_ONCE_NOTE)
    if info.served:
        notes.append(f"Its server says that it runs {info.served}. That is the server's word.")
    delayed = {
        name: series.setup
        for name, series in plan.series.items()
        if series.setup.clock != PAUSED and name in conditions
    }
    advice = (latency_advice(setup, info, conditions[name]) for name, setup in delayed.items())
    notes += [f"The agent is not to blame where {text}" for text in dict.fromkeys(advice) if text]
    return GameAudit(
        **vars(finding),
        seeds=[r.seed for r in shown],
        scores=scores,
        notes=notes,
        behaviour=seen,
        headline=headline,
        quick=plan.quick,
        caveats=caveats,
    )


def too_short(conditions: Mapping[str, Played]) -> bool:
    """Return whether the frame limit comes before the autopilot beats any baseline. No agent is then worth asking."""
    if CEILING not in conditions:
        return False
    worst = min(fmean(played.scores) for name, played in conditions.items() if is_baseline(name))
    return fmean(conditions[CEILING].scores) <= worst and _cut_off(conditions)


def _cut_off(conditions: Mapping[str, Played], name: str = CEILING) -> bool:
    """An autopilot that plays its games to their ends and gains nothing is just weak, and an agent may do better."""
    return any(recording.end == "limit" for recording in conditions[name].recordings)


def _habit_notes(conditions: Mapping[str, Played], agent: str) -> list[str]:
    """With the options in both orders, a habit of one place can be told from a habit of one option."""
    demo, alone, backwards = (conditions.get(name, Played()).counts for name in (DEMO, ALONE, "reversed"))
    for where, found in (
        (
            "With help or without",
            habit(demo) and habit(alone) and (habit(demo + alone + backwards) or habit(demo + alone)),
        ),
        ("In the demo", habit(demo) and (habit(demo + backwards) or habit(demo))),
        ("Alone", habit(alone)),
    ):
        if found:
            return [f"{where}, {agent} {found}."]
    return []
