"""playlens verify"""

import logging
from collections import Counter
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

import playlens
from playlens.agents.hardware import Hardware
from playlens.cli import options, output
from playlens.errors import PlaylensError

if TYPE_CHECKING:
    from playlens.replays.verification import Verification


@options.with_flags(Hardware)
def verify(
    replays: options.Replays,
    agent: Annotated[
        str | None, Option("--agent", metavar="AGENT", help="Ask this agent again, and compare its answers.")
    ] = None,
    game: options.OwnGame = None,
    view: options.OwnViews = None,
    partial: options.Partial = False,
    as_json: options.Json = False,
    **flags: Any,
) -> None:
    """Play replays again, and name the first frame that differs."""
    with output.stdout_reserved():
        results = playlens.verify(replays, agent=agent, game=game, view=view or (), partial=partial, **flags)
    if as_json:
        output.print_json([result.to_dict() for result in results])
    else:
        _print(results, asked_again=agent is not None)
    for result in results:
        for warning in result.warnings:
            logging.getLogger("playlens").warning(f"{result.path.name}: {warning}")
    if failed := [result for result in results if not result.ok]:
        first = failed[0]
        others = f", and {len(failed) - 1} more differ too" if len(failed) > 1 else ""
        raise PlaylensError(f"{first.path.name} differs{_where(first)}{others}: {first.problem}.")


def _where(result: "Verification") -> str:
    """A bench's table has no frames."""
    return "" if result.frame is None else f" at frame {result.frame}"


def _print(results: "list[Verification]", asked_again: bool) -> None:
    for result in results:
        detail = f" ({result.played})"
        if not result.ok:
            detail = f"{_where(result)}: {result.problem}"
        elif not result.requests_checked:
            detail += "; requests not compared, since the game's words have changed"
        detail += "; it holds no answer to compare" * (result.ok and asked_again and not result.answers_checked)
        print(output.one_line(f"{output.short_path(result.path)}: {result.status}{detail}"))
    if sound := [result for result in results if result.ok]:
        doubted = Counter(claim for result in sound for claim in result.authors_word)
        checked = dict.fromkeys(claim for result in sound for claim in result.checked if claim not in doubted)
        raised = Counter(claim for result in sound for claim in (*result.checked, *result.authors_word))
        claims = [claim + f" (in {n} of {raised[claim]})" * (n < raised[claim]) for claim, n in doubted.items()]
        print(f"\nChecked: {'; '.join(checked)}.\nOnly the author's word: {'; '.join(claims)}.")
