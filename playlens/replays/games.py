"""The game that a replay was played on. A user's own is built only from what the user typed."""

from contextlib import ExitStack, closing

from playlens.errors import InputError, shorten
from playlens.games import registry
from playlens.games.contract import Game
from playlens.games.own import blaming_users_game
from playlens.games.pool import GamePool
from playlens.replays.reader import ReplayFile


def open_games(stack: ExitStack, replay: ReplayFile, allowed: str | None) -> GamePool:
    """Games like the replay's, closed with `stack`."""
    name = game_name_for(replay, allowed)
    stack.enter_context(blaming_users_game(name))
    games = stack.enter_context(closing(GamePool(name, replay.header.version)))
    check_same_game(replay, games.first(1)[0])
    return games


def game_name_for(replay: ReplayFile, allowed: str | None) -> str:
    """The name to build the replay's game by."""
    named = replay.header.game
    if not registry.is_users_own(named):
        try:
            return registry.canonical(named)
        except InputError:
            raise InputError(f"{replay.path} is of the unknown game {shorten(named)!r}. Upgrade playlens.") from None
    if allowed:
        name = registry.canonical(allowed)
        scenarios = named.lower().endswith(".cfg") and name.lower().endswith(".cfg")
        if scenarios or name == named:
            return name
    raise InputError(
        f"{replay.path} was played on {shorten(named)!r}, which is not one of our games. "
        "If you have it and trust it, name it with --game."
    )


def check_same_game(replay: ReplayFile, game: Game) -> None:
    header = replay.header
    if game.game_version != header.game_version:
        raise InputError(
            f"{replay.path} was played on version {header.game_version} of {header.game}, and this is "
            f"version {game.game_version}. Name that version with --game."
        )
    if game.game_hash != header.game_hash:
        raise InputError(f"{replay.path} was played on other scenario files. Name the original with --game.")
