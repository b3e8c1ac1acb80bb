"""Games that are reused between episodes, because a Doom engine is slow to start."""

from playlens.games.contract import Game
from playlens.games.registry import make_game


class GamePool:
    def __init__(self, name: str, version: int | None = None) -> None:
        self.name, self.version = name, version
        self._games: list[Game] = []

    def first(self, count: int) -> list[Game]:
        while len(self._games) < count:
            self._games.append(make_game(self.name, version=self.version))
        return self._games[:count]

    def close(self) -> None:
        while self._games:
            self._games.pop().close()
