"""One episode's requests under one view, with the history that they carry."""

from collections import deque
from collections.abc import Callable
from typing import Any, NamedTuple

from playlens.games.contract import Game
from playlens.protocol.messages import Request
from playlens.views.narrators import narrator
from playlens.views.pictures import Shown, photograph
from playlens.views.request import Earlier, Extras, Timing
from playlens.views.reworded import Pool
from playlens.views.told import Told
from playlens.views.view import View

#: Whether a request with this many earlier scenes fits the agent's window.
Fits = Callable[[Request, int], bool]


class Asked(NamedTuple):
    request: Request
    #: As a replay keeps it, with digests for pictures.
    recorded: Request
    #: How many earlier scenes it holds, if the setup has history.
    kept: int | None


class _Memory(NamedTuple):
    frame: int
    state: Any
    shown: Shown | None
    played: str = ""


class Teller:
    """`camera` gives the game at a frame, drawn large enough to read, or None if it has ended by then."""

    def __init__(
        self, view: View, history: int, game: Game, seed: int, camera: Callable[[int], Game | None], pool: Pool
    ) -> None:
        self.view, self._camera, self._history = view, camera, history
        self._narrator = narrator(view, game, seed, pool)
        self._memories: deque[_Memory] = deque(maxlen=history)
        self._present: tuple[int, Told, Shown | None] | None = None

    def look(self, game: Game, frame: int) -> None:
        """Call at each decision with the real game, since history never holds a forecast."""
        self._present = (frame, *self._tell(game, frame)) if self._history else None

    def played(self, action: str) -> None:
        if self._present:
            frame, told, shown = self._present
            self._memories.appendleft(_Memory(frame, told.state, shown, action))

    def ask(
        self, game: Game, frame: int, timing: Timing, build: Callable[[Told, Extras], Request], fits: Fits | None
    ) -> Asked:
        """About `game`, which stands at `frame`. The oldest scenes are left out until the request fits."""
        told, shown = self._present[1:] if self._present and self._present[0] == frame else self._tell(game, frame)
        memories = list(self._memories)
        while True:
            pictures = [picture for picture in (shown, *(memory.shown for memory in memories)) if picture]
            earlier = [Earlier(frame - memory.frame, memory.state, memory.played) for memory in memories]
            request = build(told, Extras(timing if self.view.timing else None, earlier, [p.image for p in pictures]))
            if not (memories and fits) or fits(request, len(memories)):
                break
            memories.pop()
        digests = {"images": [picture.digest for picture in pictures]}
        recorded = request.model_copy(update=digests) if request.images else request
        return Asked(request, recorded, len(memories) if self._history else None)

    def _tell(self, game: Game, frame: int) -> tuple[Told, Shown | None]:
        drawn = self._camera(frame) if self.view.picture else None
        return self._narrator(game), photograph(drawn) if drawn else None
