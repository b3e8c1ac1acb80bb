"""A replay that is ready to be drawn. It is verified first, so that nothing false is shown unmarked."""

import logging
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import replace
from functools import partial

from playlens.episodes.decision import Decision
from playlens.replays.games import Allowed, open_games, setup_for
from playlens.replays.reader import Replay
from playlens.replays.verifier import verify_replay
from playlens.video.fonts import drawable
from playlens.video.playback import Cast, Moment, Playback

log = logging.getLogger("playlens")


class Reel:
    def __init__(
        self, stack: ExitStack, replay: Replay, allowed: Allowed | None = None, name: str | None = None
    ) -> None:
        """Its games close with `stack`. `name` is the user's name for the panel."""
        allowed = allowed or Allowed()
        self.replay, self.games = replay, open_games(stack, replay, allowed.game)
        self.verification = found = verify_replay(replay, setup_for(replay, allowed), self.games)
        mark = ""
        if not found.ok:
            mark = f"FAILS VERIFICATION at frame {found.frame}"
            log.warning(f"{replay.path.name} differs at frame {found.frame}, and is marked so: {found.problem}.")
        elif not found.requests_checked:
            mark = "PARTLY CHECKED: requests not compared"
        for warning in found.warnings:
            log.warning(f"{replay.path.name}: {warning}")
        self.cast = replace(
            Cast.of(replay.header, self.games.drawn(), drawable(name or "") or None), mark=mark, sound=found.ok
        )
        self._latency_ms = replay.tally.latency_ms

    def playback(self, next_decision: Callable[[], Decision | None]) -> Playback:
        # Ghosts would need the timing to be true.
        spare = partial(self.games.spares(), False) if self.cast.sound else None
        return Playback(self.games.drawn(), self.replay.header, next_decision, spare, strict=self.cast.sound)

    def concluded(self, moment: Moment) -> Moment:
        """`moment` with what only the whole replay knows: its length, latency, and an ending not the game's own."""
        result, end = self.replay.result, moment.end
        if not end and moment.frame >= self.replay.frames:
            end = result.end if result and self.cast.sound else "unfinished"
        return replace(moment, end=end, latency_ms=self._latency_ms, length=self.replay.frames)
