"""A person's keys as a game's actions."""

from collections.abc import Set

from playlens.games.contract import Game

ARROWS = ("left", "right", "up", "down")
# Letters that the window does not use for itself.
SPARE_KEYS = "zxbfghjkmu"


def bindings(game: Game) -> dict[str, tuple[str, ...]]:
    """Return the game's own keys or, failing that, arrows for the actions named after them and spare letters for the
    rest.
    """
    spare = iter(SPARE_KEYS)
    guessed = {action: key for action in game.actions if (key := action if action in ARROWS else next(spare, None))}
    return dict(game.keys) or {action: (key,) for action, key in guessed.items()}


def action_held(game: Game, held: Set[str]) -> str:
    """Return the action that uses the most of the held keys. Space jumps, unless the game gives it a job."""
    keys = bindings(game)
    if "space" in held and not any("space" in combination for combination in keys.values()):
        held = {*held, "up"}
    matching = [action for action, combination in keys.items() if held >= set(combination)]
    return max(matching, key=lambda action: len(keys[action]), default=next(iter(game.actions)))
