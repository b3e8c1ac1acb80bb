"""A scene as one view tells it, before any help is added."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from playlens.games.contract import Game


class Told(NamedTuple):
    #: Text, or JSON data.
    state: Any
    goal: str
    options: Mapping[str, str]


Narrator = Callable[[Game], Told]
