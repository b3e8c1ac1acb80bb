"""Seeing the frame where an answer will land.

The action is known until then, so nothing has to rewind: a second game plays the same actions, a little ahead.
"""

from collections import deque
from collections.abc import Callable

from playlens.games.contract import Game
from playlens.games.run import Run


class Scout:
    """`spare` gives the second game, and is not called until that is needed."""

    def __init__(self, spare: Callable[[], Game], seed: int, max_frames: int) -> None:
        self._spare, self._seed, self._max_frames = spare, seed, max_frames
        self._run: Run | None = None
        self._moves: deque[tuple[int, str]] = deque()

    def note(self, frame: int, action: str) -> None:
        """The real game holds `action` from `frame` on."""
        self._moves.append((frame, action))

    def at(self, frame: int) -> Game | None:
        """The game at `frame`, unless the scout is further on already. None if the game has ended by then."""
        run = self._run = self._run or Run(self._spare(), self._seed, self._max_frames)
        while self._moves:
            acted, action = self._moves.popleft()
            run.advance_to(acted)
            run.held = action
        run.advance_to(frame)
        return None if run.end else run.game
