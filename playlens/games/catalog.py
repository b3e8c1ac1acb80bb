"""Games by name."""

import inspect
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from pathlib import PureWindowsPath
from typing import Any

from playlens.errors import InputError, PlaylensError, UserCodeError, summarise, unknown
from playlens.games.contract import Game
from playlens.games.doom import scenarios
from playlens.usercode import import_object

# Every released version of a game's rules stays here, newest last, so that old replays still play.
VERSIONS = {
    "trex": {1: "playlens.games.trex.game:TRex"},
    "platformer": {1: "playlens.games.platformer.game:Platformer"},
    "doom": {1: "playlens.games.doom.game:Doom"},
}
BUILT_IN = ["trex", "platformer", *(f"doom/{name}" for name in scenarios.GOALS)]
MAX_ACTIONS = 255


def canonical(name: str) -> str:
    """The one spelling of a game's name, or an error that lists the games."""
    name = name.strip()
    family, slash, scenario = name.partition("/")
    if family.lower() == "doom":
        scenario = scenario if scenario.lower().endswith(".cfg") else scenario.lower() or scenarios.DEFAULT
        scenarios.find_scenario(scenario)
        return "doom" if scenario == scenarios.DEFAULT else f"doom/{scenario}"
    if name.lower() in VERSIONS:
        return name.lower()
    if ":" in name and not slash:
        return name
    raise unknown("game", name, ["doom", *BUILT_IN, "doom/PATH.cfg", "module:Class"])


def is_users_own(name: str) -> bool:
    return name.lower().endswith(".cfg") or ":" in name


def public_name(name: str) -> str:
    """A canonical name without the folder of a user's scenario."""
    return f"doom/{PureWindowsPath(name).name}" if name.lower().endswith(".cfg") else name


def make_game(name: str, *, drawn: bool = False, version: int | None = None) -> Game:
    """A new game. `drawn` asks for a picture fit for a video, which makes Doom much slower."""
    name = canonical(name)
    family, _, scenario = name.partition("/")
    render_mode = "rgb_array" if drawn else None
    if family not in VERSIONS:
        return _make_users_game(name, render_mode)
    versions = VERSIONS[family]
    if version is not None and version not in versions:
        raise InputError(f"this playlens has no version {version} of {family}. Upgrade playlens.")
    module, _, class_name = versions[version or max(versions)].partition(":")
    arguments = {"scenario": scenario} if scenario else {}
    return getattr(import_module(module), class_name)(render_mode, **arguments)


def require(game: Game, name: str, part: str, purpose: str) -> None:
    if not game.offers(part):
        member = part if part == "rules" else f"{part}()"
        raise InputError(
            f"{purpose} needs the game's {member}, which {public_name(name)} lacks. Add it, or go without."
        )


@contextmanager
def blaming_users_game(name: str) -> Iterator[None]:
    """Show what a user's own game raises with its traceback, as theirs."""
    try:
        yield
    except (PlaylensError, OSError):
        raise
    except Exception as error:
        if ":" not in name:
            raise
        raise UserCodeError(f"the game {name} failed: {summarise(error)}.") from error


class GamePool:
    """Games of one name, reused between episodes because a Doom engine is slow to start."""

    def __init__(self, name: str, version: int | None = None) -> None:
        self.name, self._version = name, version
        self._games: list[Game] = []

    def first(self, count: int) -> list[Game]:
        while len(self._games) < count:
            self._games.append(make_game(self.name, version=self._version))
        return self._games[:count]

    def close(self) -> None:
        while self._games:
            self._games.pop().close()


def build_users_game(cls: Any, render_mode: str | None) -> Game:
    if not (isinstance(cls, type) and issubclass(cls, Game)):
        raise InputError(f"{cls!r} is not a game. Make it a subclass of playlens.Game.")
    game = cls(render_mode=render_mode) if "render_mode" in inspect.signature(cls).parameters else cls()
    if not isinstance(game.actions, dict):
        game.actions = dict(game.actions) if hasattr(game.actions, "items") else dict.fromkeys(game.actions, "")
    if not 2 <= len(game.actions) <= MAX_ACTIONS:
        raise InputError(f"{cls.__name__} needs `actions`: a dict of 2 to {MAX_ACTIONS} names and descriptions.")
    if not game.offers("facts"):
        raise InputError(f"{cls.__name__} needs `facts()`, which returns what is on screen as text.")
    return game


def _make_users_game(name: str, render_mode: str | None) -> Game:
    with blaming_users_game(name):
        return build_users_game(import_object(name), render_mode)
