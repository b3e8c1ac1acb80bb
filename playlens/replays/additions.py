"""A replay's requests, with the words that code added set apart."""

from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

from strands_decider.prompting import render_content

from playlens.episodes.conditions import Conditions
from playlens.episodes.decision import Decision
from playlens.games.contract import Game
from playlens.games.run import Run
from playlens.protocol.labels import split_outcome
from playlens.protocol.messages import ACTION, Request, options_of
from playlens.replays.reader import Replay
from playlens.replays.stepper import Step, Stepper

#: A text in parts, each with whether code's help added it.
Marked = list[tuple[str, bool]]


class MarkedRequest(NamedTuple):
    state: Marked
    instructions: Marked
    options: dict[str, Marked]


def marked_decisions(
    replay: Replay, game: Game, strict: bool = True
) -> Iterator[tuple[Decision, Conditions, MarkedRequest | None]]:
    """The game is played again, since only it knows which words of a state are its hints."""
    header = replay.header
    run, conditions = Run(game, header.seed, header.max_frames), Conditions.of(header)
    for step, decision in Stepper(run, header, partial(next, replay.decisions(), None), strict).steps():
        if step is not Step.ASKED:
            continue
        assist = (conditions := conditions.after(decision)).assist
        if decision.request is None or ACTION not in decision.request.questions:
            yield decision, conditions, None
            continue
        if "forecast" in assist:
            run.advance_to(min(decision.frame + (decision.lead or 0), decision.acted))
        hint = game.hints() if "hints" in assist and game.offers("hints") and not run.end else ""
        rules = game.rules if "rules" in assist else ""
        yield decision, conditions, _marked_request(decision.request, hint, rules, "outcomes" in assist)


def _marked_request(request: Request, hint: str, rules: str, labelled: bool) -> MarkedRequest:
    state, question = render_content(request.state), request.questions[ACTION]
    if isinstance(request.state, dict) and hint:
        hint = next((line for line in reversed(state.splitlines()) if line.lstrip().startswith('"hint"')), "")
    options = {name: _marked(told, split_outcome(told)[1] * labelled) for name, told in options_of(question).items()}
    return MarkedRequest(_marked(state, hint), _marked(render_content(question.instructions), rules), options)


def _marked(text: str, added: str) -> Marked:
    before, found, after = text.rpartition(added) if added else (text, "", "")
    return [(part, helps) for part, helps in ((before, False), (found, True), (after, False)) if part]
