"""A folder resumes only the run that started it."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from playlens.errors import InputError, shorten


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
