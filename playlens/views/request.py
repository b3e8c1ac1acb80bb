"""Building the request for a game's decision."""

from collections.abc import Collection, Iterable, Mapping

from playlens.errors import PlaylensError
from playlens.games.contract import Game, Outcome
from playlens.protocol.controls import apply_controls
from playlens.protocol.labels import with_outcome
from playlens.protocol.messages import Request, action_request


def build_request(
    game: Game,
    assist: Collection[str],
    outcomes: Mapping[str, Outcome] | None = None,
    offered: Collection[str] | None = None,
    controls: Iterable[str] = (),
) -> Request:
    """The scene with the words that the assists add, then distorted by the controls. `offered` limits the options."""
    if not isinstance(state := game.facts(), str):
        raise PlaylensError(f"the game's facts() gave {type(state).__name__}. Make it return text.")
    if "hints" in assist:
        state = f"{state}\n{game.hints()}"
    instructions = f"{game.goal} {game.rules}" if "rules" in assist else game.goal
    options = {name: text for name, text in game.actions.items() if offered is None or name in offered}
    if outcomes and "outcomes" in assist:
        options = {n: with_outcome(text, outcomes[n].verdict, outcomes[n].sentence) for n, text in options.items()}
    return apply_controls(action_request(state, instructions, options), controls)
