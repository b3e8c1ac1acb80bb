"""playlens verify"""

from typing import Annotated, Any

from typer import Option

import playlens
from playlens.agents.hardware import Hardware
from playlens.cli import options, output
from playlens.errors import PlaylensError


@options.with_flags(Hardware)
def verify(
    replays: options.Replays,
    agent: Annotated[
        str | None, Option("--agent", metavar="AGENT", help="Ask this agent again, and compare its answers.")
    ] = None,
    game: options.OwnGame = None,
    partial: options.Partial = False,
    as_json: options.Json = False,
    **flags: Any,
) -> None:
    """Play replays again, and name the first frame that differs."""
    with output.stdout_reserved():
        results = playlens.verify(replays, agent=agent, game=game, partial=partial, **flags)
    if as_json:
        output.print_json([result.to_dict() for result in results])
    for result in [] if as_json else results:
        verdict = "ok" if result.ok else f"differs at frame {result.frame}: {result.problem}"
        caveat = (
            "" if result.requests_checked else " (requests not compared: it has another version of the game's text)"
        )
        caveat += " (it holds no answer to compare)" if agent and not result.answers_checked else ""
        print(f"{output.short_path(result.path)}: {verdict}{caveat}")
    if failed := [result for result in results if not result.ok]:
        first = failed[0]
        others = f", and {len(failed) - 1} more differ too" if len(failed) > 1 else ""
        raise PlaylensError(f"{first.path.name} differs at frame {first.frame}{others}: {first.problem}.")
