"""playlens why"""

import json
from typing import TYPE_CHECKING, Annotated

from typer import Argument

import playlens
from playlens.cli import options, output

if TYPE_CHECKING:
    from playlens.replays.death import Death

FAULTS = {
    "choice": "The fault lay with the choice.",
    "late answer": "The fault lay with the delay: the move was safe for the moment that it was meant for.",
    "false label": "The fault lay with the label: the agent was told that this move was {label}.",
    "error": "The agent failed to answer, so the idle action was held.",
    "code": "The fault lay with code, which made this move in the agent's place.",
}


def why(
    replay: Annotated[str, Argument(metavar="REPLAY", help="One replay file.")],
    game: options.OwnGame = None,
    view: options.OwnViews = None,
    as_json: options.Json = False,
) -> None:
    """Say what killed the agent, and which move would have saved it."""
    with output.stdout_reserved():
        death = playlens.why(replay, game=game, view=view or ())
    if as_json:
        output.print_json(death.to_dict())
    else:
        print(*map(output.one_line, _lines(death)), sep="\n")


def _lines(death: "Death") -> list[str]:
    if death.cause is None:
        return [f"Nobody died. The episode's ending is `{death.end}`, at frame {death.frames:,}."]
    lines = [f"Killed at frame {death.frames:,} by {death.cause}."]
    if death.played is None:
        return [*lines, "No answer had landed by then."]
    if death.frame is None:
        lines += ["No last chance was found, as happens in a game that cannot look ahead. This was the last decision."]
    else:
        landed = f", and its answer landed at frame {death.acted:,}" * (death.acted != death.frame)
        lines += [f"The last chance came at frame {death.frame:,}{landed}."]
        *others, last = death.saving
        lines += [
            f"It played {death.played}, and {', '.join(others) + ' or ' if others else ''}{last} would have survived."
        ]
        lines += [FAULTS[str(death.fault)].format(label=death.label)]
    if death.request:
        state = death.request["state"]
        text = state if isinstance(state, str) else json.dumps(state, ensure_ascii=False)
        lines += ["", "It was told:", *(f"  {line}" for line in text.splitlines()), "", "It answered:"]
        for option, description in death.request["questions"]["action"]["criteria"].items():
            share = f"{death.probabilities[option]:4.0%}" if death.probabilities else "   –"
            lines += [f"  {share}  {option}" + f": {description}" * bool(description)]
    return lines
