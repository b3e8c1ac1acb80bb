"""A folder resumes only the run that started it."""

import json
import logging
import shlex
import shutil
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from playlens import progress
from playlens.errors import InputError, shorten
from playlens.files import write_json

SETTINGS = "settings.json"


class WorkFolder:
    """Where a run keeps its settings and whatever it needs to go on, inside its output folder `out`."""

    def __init__(self, out: Path, name: str, unstated: Mapping[str, Any] | None = None) -> None:
        """`unstated` has the values of settings that did not exist when an earlier release started the run."""
        self.out, self.path = out, out / name
        started = stored_settings(self.path / SETTINGS)
        #: The settings of the run that was started here, if one was.
        self.started = None if started is None else {**(unstated or {}), **started}

    def check(self, settings: Mapping[str, Any]) -> None:
        if self.started is not None:
            check_same_settings(self.out, self.started, settings)

    def begin(self, settings: Mapping[str, Any]) -> None:
        self.path.mkdir(exist_ok=True)
        write_json(self.path / SETTINGS, settings)

    def discard(self) -> None:
        shutil.rmtree(self.path, ignore_errors=True)
        self.started = None


def say_how_to_go_on(without: str | None = None) -> None:
    """With the command that the user typed, less the flag `without`."""
    if words := progress.command.get():
        logging.getLogger("playlens").info(f"To go on: {shlex.join(word for word in words if word != without)}")


def check_same_settings(folder: Path, earlier: Mapping[str, Any], now: Mapping[str, Any]) -> None:
    for name, value in now.items():
        if earlier.get(name) != value:
            raise InputError(
                f"{folder} holds a run with other settings ({name} was {shorten(str(earlier.get(name)), 60)}, "
                f"and is now {shorten(str(value), 60)}). Choose another --out, or add --force to start again."
            )


def stored_settings(path: Path, key: str | None = None) -> dict[str, Any] | None:
    """The JSON object in `path`, or under `key` there. None if there is none."""
    try:
        value = json.loads(path.read_bytes())
        return dict(value[key] if key else value)
    except (OSError, ValueError, KeyError, TypeError):
        return None
