"""Games that are reused between episodes, because a Doom engine is slow to start."""

from playlens.games.contract import Game
from playlens.games.registry import Version, make_game


class GamePool:
    def __init__(self, name: str, version: Version | None = None) -> None:
        self.name, self.version = name, version
        self._games: list[Game] = []
        self._others: dict[object, Game] = {}

    def first(self, count: int) -> list[Game]:
        while len(self._games) < count:
            self._games.append(make_game(self.name, version=self.version))
        return self._games[:count]

    def spare(self, index: int = 0) -> Game:
        """A second game beside the `index`th, to run ahead of it."""
        return self._other(index, drawn=False)

    def drawn(self) -> Game:
        """One whose picture is fit for a video."""
        return self._other("drawn", drawn=True)

    def close(self) -> None:
        self._games += [self._others.pop(key) for key in list(self._others)]
        while self._games:
            self._games.pop().close()

    def _other(self, key: object, drawn: bool) -> Game:
        if key not in self._others:
            self._others[key] = make_game(self.name, drawn=drawn, version=self.version)
        return self._others[key]
