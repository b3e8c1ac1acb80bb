"""One game from its reset to its end, counted in frames."""

import math
from typing import Literal

from playlens.errors import PlaylensError
from playlens.games.contract import Game

End = Literal["died", "won", "ended", "timeout", "limit", "quit", "error"]


class Run:
    def __init__(self, game: Game, seed: int, max_frames: int) -> None:
        self.game = game
        self.max_frames = max_frames
        self.frame = 0
        self.end: End | None = None
        self.idle = self.held = next(iter(game.actions))
        self._index = {name: index for index, name in enumerate(game.actions)}
        self._rewards = 0.0
        self.concurrent = hasattr(game, "begin_hold")
        game.reset(seed=seed)

    @property
    def score(self) -> float:
        score = round(float(self._rewards if self.game.score is None else self.game.score), 3)
        if not math.isfinite(score):
            raise PlaylensError(f"the game's score is {score} at frame {self.frame}. Make its rewards finite numbers.")
        return int(score) if score.is_integer() else score

    def set_off(self, frame: int) -> None:
        """Say that `advance_to(frame)` comes next. A game in a process of its own can start on that at once."""
        frames = min(frame, self.max_frames) - self.frame
        if self.concurrent and not self.end and frames > 0:
            self.game.begin_hold(self._index[self.held], frames)  # type: ignore[attr-defined]

    def advance_to(self, frame: int) -> None:
        """Hold the current action until `frame`, or until the game ends."""
        frames = min(frame, self.max_frames) - self.frame
        if self.end or frames <= 0:
            return
        ran, reward, self.end = self.game.hold(self._index[self.held], frames)
        self.frame += ran
        self._rewards += reward
        if self.end is None and self.frame >= self.max_frames:
            self.end = "limit"
