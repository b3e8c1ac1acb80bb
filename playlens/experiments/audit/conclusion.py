"""From one game's episodes to its verdict, and what a reader should know before quoting that."""

from collections.abc import Mapping
from dataclasses import replace

from playlens.agents.contract import AgentInfo
from playlens.episodes.assists import (
    Acts,
    acting_on,
)
from playlens.episodes.clock import PAUSED
from playlens.episodes.decision import Switches
from playlens.experiments.audit import behaviour
from playlens.experiments.audit.plan import GamePlan
from playlens.experiments.audit.result import HARM_NOTE, GameAudit
from playlens.experiments.audit.verdict import ALONE, DEMO, SWAPPED, judge
from playlens.experiments.habits import habit
from playlens.replays.phases import clock_label, speed_label, view_label
from playlens.runner.advice import latency_advice
from playlens.runner.series import Played
from playlens.views.view import view_of

CAPPED_FROM = 0.25
OLD_TIMING_NOTE = (
    "This audit began in replay format 1, where labels describe the frame of the asking, so under a delay they are "
    "stale. A new audit judges the frame where the answer lands."
)


def conclude(plan: GamePlan, conditions: Mapping[str, Played], info: AgentInfo) -> GameAudit:
    scores = {name: played.scores for name, played in conditions.items()}
    seen = behaviour.summarise(*(conditions[name].counts for name in (DEMO, ALONE, SWAPPED)))
    labelled = bool(acting_on(Acts.DESCRIPTIONS, plan.demo.assist))
    finding = judge(scores, labelled, seen.made_by_code or 0, info.name)
    demo = plan.demo
    unusual = [
        "" if demo.clock == PAUSED else clock_label(demo.clock),
        speed_label(demo.speed),
        view_label(Switches.of(demo).view, demo.history),
    ]
    if any(unusual):
        finding = replace(finding, sentence=f"{finding.sentence} The demo's setup: {', '.join(filter(None, unusual))}.")
    shown = conditions[DEMO].recordings
    capped = sum(recording.end == "limit" for recording in shown)
    notes = [HARM_NOTE] if finding.help_harms else []
    notes += _habit_notes(conditions, info.name)
    if capped >= CAPPED_FROM * len(shown):
        notes.append(
            f"The frame limit caps the scores: {capped} of {len(shown)} demo episodes reached {plan.demo.max_frames:,} "
            "frames. A higher --frames may show differences that this hides."
        )
    if view_of(plan.demo.view).own:
        notes.append("The demo's view is the user's code and may hide advice, so it counts as help: alone plays prose.")
    if plan.name in info.trained_on:
        notes.append("The agent was trained on this game, so this says nothing of games that it has not seen.")
    delayed = {name: series.setup for name, series in plan.series.items() if series.setup.clock != PAUSED}
    advice = (latency_advice(setup, info, conditions[name]) for name, setup in delayed.items())
    notes += [f"The agent is not to blame where {text}" for text in dict.fromkeys(advice) if text]
    if delayed and plan.demo.assist and plan.demo.format_version == 1:
        notes.append(OLD_TIMING_NOTE)
    return GameAudit(**vars(finding), seeds=[r.seed for r in shown], scores=scores, notes=notes, behaviour=seen)


def _habit_notes(conditions: Mapping[str, Played], agent: str) -> list[str]:
    """With the options in both orders, a habit of one place can be unusual from a habit of one option."""
    demo, alone, backwards = (conditions[name].counts for name in (DEMO, ALONE, "reversed"))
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
