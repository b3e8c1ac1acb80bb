"""Building the request for a game's decision."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from strands_decider.prompting import render_content

from playlens.games.contract import Game, Outcome
from playlens.protocol.controls import apply_controls
from playlens.protocol.labels import with_outcome
from playlens.protocol.messages import Request, action_request
from playlens.views.narrators import prose
from playlens.views.told import Told


class Timing(NamedTuple):
    """Counted from the scene that is told."""

    lands_in_frames: int
    held_for_frames: int


class Earlier(NamedTuple):
    frames_ago: int
    state: Any
    then_played: str


class Extras(NamedTuple):
    """What a view adds to its telling of the present."""

    timing: Timing | None = None
    #: Newest first. They follow the present scene, so a server that cuts a long state loses the oldest.
    earlier: Sequence[Earlier] = ()
    #: The present frame, then those of `earlier`.
    images: Sequence[str] = ()


def build_request(
    game: Game,
    assist: Collection[str],
    outcomes: Mapping[str, Outcome] | None = None,
    offered: Collection[str] | None = None,
    controls: Iterable[str] = (),
    told: Told | None = None,
    extras: Extras = Extras(),  # noqa: B008 - it cannot be changed
) -> Request:
    """The scene with the words that the assists add, then distorted by the controls. `offered` limits the options."""
    state, goal, described = told or prose(game)
    hint = game.hints() if "hints" in assist else None
    if hint is not None or extras.timing or extras.earlier:
        state = (_text_with if isinstance(state, str) else _object_with)(state, hint, extras)
    options = {name: text for name, text in described.items() if offered is None or name in offered}
    if outcomes and "outcomes" in assist:
        options = {n: with_outcome(text, outcomes[n].verdict, outcomes[n].sentence) for n, text in options.items()}
    request = action_request(state, f"{goal} {game.rules}" if "rules" in assist else goal, options, extras.images)
    return apply_controls(request, controls)


def _text_with(state: str, hint: str | None, extras: Extras) -> str:
    lines = [state] if hint is None else [state, hint]
    if extras.timing:
        lines.append("Your answer lands in {} frames and is held for {} frames.".format(*extras.timing))
    for number, (frames_ago, earlier, played) in enumerate(extras.earlier, 2):
        picture = f", picture {number}" if extras.images else ""
        lines += ["", f"Earlier, {frames_ago} frames ago{picture} (then played {played}):", render_content(earlier)]
    return "\n".join(lines)


def _object_with(state: Any, hint: str | None, extras: Extras) -> dict[str, Any]:
    added: dict[str, Any] = {} if hint is None else {"hint": hint.removeprefix("Hint: ")}
    if extras.timing:
        added["timing"] = extras.timing._asdict()
    if extras.earlier:
        added["earlier"] = [earlier._asdict() for earlier in extras.earlier]
    # A list has no room for them, and a user's own keys must not be overwritten.
    return state | added if isinstance(state, dict) and state.keys().isdisjoint(added) else {"state": state} | added
