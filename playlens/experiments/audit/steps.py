"""What to do after an audit. The first step is the one that its report opens with."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from playlens.episodes.seeds import format_seeds, parse_seeds
from playlens.episodes.setup import MAX_FRAMES
from playlens.experiments.audit.result import CAPPED, TOO_SHORT, Audit, GameAudit
from playlens.experiments.statistics import LOOKS
from playlens.reports.steps import Command, Step, as_typed, beside, checking

LONGER, LEAST_LONGER_FRAMES = 4, 1000
#: The flags of an audit of someone's demo that `verify` needs too.
TO_RUN_AGAIN = ("run", "alone", "page", "env")


def steps_after(audit: Audit, writing: Path, first: Sequence[Step] = (), later: Sequence[Step] = ()) -> list[Step]:
    """Return the steps. `writing` is where the audit's files are made, and only a demo has `first` and `later`."""
    here = _command_of(audit).with_flags(out=as_typed(audit.path))
    is_staged = bool(audit.unfinished) and writing != audit.path
    steps = list(first)
    if audit.unfinished:
        steps.append(Step("Finish the audit. It keeps what has been played.", here.with_flags(force=is_staged)))
    steps += _longer_games(audit, too_short=True)
    if seeds := _more_seeds(audit):
        steps.append(Step("Add seeds. The audit keeps what has been played.", here.with_flags(seeds=seeds)))
    # What has not replaced the old audit yet cannot be checked in its place.
    if not is_staged:
        steps.append(check_step(audit))
    steps += _longer_games(audit, too_short=False)
    return [*steps, *later, Step("Repeat it from nothing.", here.with_flags(out=beside(audit.path, "again")))]


def games_named(audit: Audit) -> dict[str, str]:
    """Return each game as its user typed it, by its name in the audit."""
    return dict(zip(audit.settings["games"], _command_of(audit).arguments, strict=True))


def check_step(audit: Audit) -> Step:
    if audit.source == "played":
        return checking("verdict", audit.path, list(games_named(audit).values()), audit.settings["view"])
    if audit.source == "run":
        flags = {name: _command_of(audit).flags[name] for name in TO_RUN_AGAIN}
        command = Command("verify", [as_typed(audit.path)], flags)
        return Step("Check it. This runs the demo again on the logged answers, with no model.", command)
    games = audit.games.values()
    if more := max(game.wanted_seeds for game in games):
        return Step(f"Collect about {more} more seeds of every condition, and audit the table again with --force.")
    if any(game.headline == TOO_SHORT for game in games):
        return Step("Collect the scores of longer games, and audit the table again with --force.")
    return Step("Share the table with this page. playlens did not play these games, so nobody can replay them.")


def _command_of(audit: Audit) -> Command:
    assert audit.again is not None
    return audit.again


def _more_seeds(audit: Audit) -> str | None:
    """Return the audit's seeds with those that an inconclusive verdict asks for, or None if it asks for none."""
    if audit.source == "user" or audit.unfinished:
        return None
    seeds = parse_seeds(audit.settings["seeds"])
    more = max((game.wanted_seeds for game in audit.games.values()), default=0)
    if audit.settings["quick"]:
        more = min(more, LOOKS[-1] - len(seeds))
    first_new = max(seeds) + 1
    return format_seeds([*seeds, *range(first_new, first_new + more)]) if more else None


def _longer_games(audit: Audit, too_short: bool) -> Iterator[Step]:
    if audit.source != "played":
        return
    limits = dict(zip(audit.settings["games"], audit.settings["frames"], strict=True))
    for name, game in audit.games.items():
        frames = min(max(LONGER * limits[name], LEAST_LONGER_FRAMES), MAX_FRAMES)
        needs_longer = game.headline == TOO_SHORT if too_short else _is_capped(game)
        if needs_longer and frames > limits[name]:
            one_game = replace(_command_of(audit), arguments=[games_named(audit)[name]])
            command = one_game.with_flags(frames=frames, out=beside(audit.path, f"{frames}-frames"))
            which = f" of {name}" if len(audit.games) > 1 else ""
            yield Step(f"Play longer games{which}. That is another audit, in a folder of its own.", command)


def _is_capped(game: GameAudit) -> bool:
    return game.headline != TOO_SHORT and any(note.startswith(CAPPED) for note in game.notes)
