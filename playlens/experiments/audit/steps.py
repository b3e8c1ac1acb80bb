"""What to do after an audit. The first step is the one that its report opens with."""

import shlex
from collections.abc import Iterator, Sequence
from pathlib import Path

from playlens.episodes.setup import MAX_FRAMES
from playlens.experiments.audit.result import CAPPED, TOO_SHORT, Audit, GameAudit
from playlens.reports.steps import Step, as_typed, beside, checking, with_flags

LONGER, LEAST_LONGER_FRAMES = 4, 1000


def steps_after(audit: Audit, writing: Path, first: Sequence[Step] = (), later: Sequence[Step] = ()) -> list[Step]:
    """`writing` is where its files are made. `first` and `later` are steps that only someone's demo can have."""
    here, staged = as_typed(audit.path), bool(audit.unfinished) and writing != audit.path
    steps = list(first)
    if audit.unfinished:
        command = with_flags(audit.command, out=here) + (["--force"] if staged else [])
        steps.append(Step("Finish the audit. It keeps what has been played.", command))
    steps += _longer_games(audit, too_short=True)
    if more_seeds := audit.extension(here):
        steps.append(Step("Add seeds. The audit keeps what has been played.", shlex.split(more_seeds)))
    # What has not replaced the old audit yet cannot be checked in its place.
    steps += [] if staged else [_check(audit)]
    again = Step("Repeat it from nothing.", with_flags(audit.command, out=beside(audit.path, "again")))
    return [*steps, *_longer_games(audit, too_short=False), *later, again]


def games_named(audit: Audit) -> dict[str, str]:
    """Return each game as its user typed it, by its name in the audit."""
    words = shlex.split(audit.command)
    return dict(zip(audit.settings["games"], words[2 : words.index("--agent")], strict=True))


def _longer_games(audit: Audit, too_short: bool) -> Iterator[Step]:
    if audit.source != "played":
        return
    words, limits = (
        shlex.split(audit.command),
        dict(zip(audit.settings["games"], audit.settings["frames"], strict=True)),
    )
    for name, game in audit.games.items():
        frames = min(max(LONGER * limits[name], LEAST_LONGER_FRAMES), MAX_FRAMES)
        if frames > limits[name] and (game.headline == TOO_SHORT if too_short else _is_capped(game)):
            one_game = [*words[:2], games_named(audit)[name], *words[words.index("--agent") :]]
            which = f" of {name}" if len(audit.games) > 1 else ""
            command = with_flags(one_game, frames=frames, out=beside(audit.path, f"{frames}-frames"))
            yield Step(f"Play longer games{which}. That is another audit, in a folder of its own.", command)


def _is_capped(game: GameAudit) -> bool:
    return game.headline != TOO_SHORT and any(note.startswith(CAPPED) for note in game.notes)


def _check(audit: Audit) -> Step:
    if audit.source == "played":
        return checking("verdict", audit.path, list(games_named(audit).values()), audit.settings["view"])
    if audit.source == "run":
        words, command = shlex.split(audit.command), ["playlens", "verify", as_typed(audit.path)]
        for flag in ("--run", "--alone", "--page"):
            command += words[words.index(flag) :][:2] if flag in words else []
        return Step("Check it. This runs the demo again on the logged answers, with no model.", command)
    games = audit.games.values()
    if more := max(game.wanted_seeds for game in games):
        return Step(f"Collect about {more} more seeds of every condition, and audit the table again with --force.")
    if any(game.headline == TOO_SHORT for game in games):
        return Step("Collect the scores of longer games, and audit the table again with --force.")
    return Step("Share the table with this page. playlens did not play these games, so nobody can replay them.")
