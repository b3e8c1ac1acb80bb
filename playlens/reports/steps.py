"""What a report tells its reader to do next. Every command in one works as it stands."""

import shlex
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from playlens.agents.remote.address import secrets_of_address
from playlens.files import free_name
from playlens.games.registry import is_users_own
from playlens.redaction import without_home
from playlens.shell import command_line
from playlens.views.view import view_of


class Step(NamedTuple):
    words: str
    #: Its words, if there is one. It runs in the folder where the report's own command ran.
    command: Sequence[str] = ()

    @property
    def line(self) -> str:
        return command_line(self.command)


def as_typed(path: Path) -> str:
    """Return a path as it is typed in the working folder. A report is shared, so it does not name the user's home."""
    here = Path.cwd()
    typed = path.relative_to(here).as_posix() if path.is_relative_to(here) else without_home(str(path))
    return f"./{typed}" if typed.startswith("-") else typed


def beside(folder: Path, suffix: str) -> str:
    """Return a new folder for a run that `folder` would refuse."""
    return as_typed(free_name(folder.with_name(f"{folder.name}-{suffix}")))


def with_flags(command: str | Sequence[str], **flags: object) -> list[str]:
    """Return a command with other values for these flags. A new one goes before `--out`."""
    words = shlex.split(command) if isinstance(command, str) else list(command)
    for name, value in flags.items():
        if (flag := f"--{name.replace('_', '-')}") in words:
            words[words.index(flag) + 1] = str(value)
        else:
            words.insert(words.index("--out"), flag)
            words.insert(words.index("--out"), str(value))
    return words


def as_run(steps: Iterable[Step], agents: Sequence[object], max_requests: int | None) -> list[Step]:
    """Keep the user's limit on each step that asks the agent, and say where a secret has been left out."""
    hidden = any(isinstance(agent, str) and "://" in agent and secrets_of_address(agent) for agent in agents)
    found = []
    for words, command in steps:
        asks = "--agent" in command
        if (asks and hidden) or any("***" in word for word in command):
            words += " A secret is left out of this command, so put it back."
        found.append(Step(words, with_flags(command, max_requests=max_requests) if asks and max_requests else command))
    return found


def checking(what: str, folder: Path, games: Sequence[str], view: str = "") -> Step:
    if sum(map(is_users_own, games)) > 1:
        return Step(
            "To check it, play each game of your own in a folder of its own: verify takes one of them at a time."
        )
    command = ["playlens", "verify", as_typed(folder), *allowing(games, view)]
    return Step(f"Check it. This plays every game again and remakes the {what}, with no model.", command)


def allowing(games: Sequence[str], view: str = "") -> list[str]:
    """Return the flags with which a command may load the user's own game and view again."""
    own_view = ["--view", without_home(view_of(view).base)] if view_of(view).own else []
    return [*next((["--game", without_home(game)] for game in games if is_users_own(game)), []), *own_view]


def watching(folder: Path, replay: str, allowed: Sequence[str]) -> str:
    return command_line(["playlens", "watch", as_typed(folder / replay), *allowed])
