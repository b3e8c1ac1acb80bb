"""One real request of the demo, with what code added to it set apart."""

from contextlib import ExitStack
from functools import partial
from typing import NamedTuple

from strands_decider.prompting import render_content

from playlens.episodes.decision import Decision
from playlens.games.run import Run
from playlens.protocol.labels import RANK, split_outcome
from playlens.protocol.messages import ACTION, options_of
from playlens.replays.games import open_games
from playlens.replays.reader import Replay
from playlens.replays.stepper import Step, Stepper

#: A text in parts, each with whether code's help added it.
Marked = list[tuple[str, bool]]


class Specimen(NamedTuple):
    frame: int
    state: Marked
    instructions: Marked
    options: dict[str, Marked]
    probabilities: dict[str, float] | None


def specimen_of(replay: Replay, own_game: str) -> Specimen | None:
    """From the first moment at which the choice matters most. None if the agent was never asked."""
    header = replay.header
    chosen = max((decision for decision in replay.decisions() if decision.request), key=_stakes, default=None)
    if chosen is None or chosen.request is None:
        return None
    hint = rules = ""
    if {"hints", "rules"} & set(header.assist):
        with ExitStack() as stack:
            (game,) = open_games(stack, replay, own_game).first(1)
            told_at = Step.ACTED if "forecast" in header.assist else Step.ASKED
            stepper = Stepper(
                Run(game, header.seed, header.max_frames), header, partial(next, replay.decisions(), None)
            )
            next(step for step, decision in stepper.steps() if step is told_at and decision.frame == chosen.frame)
            hint, rules = game.hints() if "hints" in header.assist else "", game.rules * ("rules" in header.assist)
    state, question = chosen.request.state, chosen.request.questions[ACTION]
    text = render_content(state)
    if isinstance(state, dict) and hint:
        hint = next((line for line in reversed(text.splitlines()) if line.lstrip().startswith('"hint"')), "")
    options = {name: _marked(told, split_outcome(told)[1]) for name, told in options_of(question).items()}
    instructions = _marked(render_content(question.instructions), rules)
    return Specimen(chosen.frame, _marked(text, hint), instructions, options, chosen.probabilities)


def _stakes(decision: Decision) -> int:
    ranks = [RANK[outcome.verdict] for outcome in (decision.outcomes or {}).values()]
    return max(ranks) - min(ranks) if ranks else 0


def _marked(text: str, added: str) -> Marked:
    before, found, after = text.rpartition(added) if added else (text, "", "")
    return [(part, helps) for part, helps in ((before, False), (found, True), (after, False)) if part]
