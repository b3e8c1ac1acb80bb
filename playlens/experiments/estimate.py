"""Telling the user what a long run will ask of a server, and how long that will take."""

import logging
from collections.abc import Iterable

from playlens.agents.loading import Usage
from playlens.episodes.clock import LIVE
from playlens.episodes.setup import MAX_FRAMES, Setup

# Where the game's own timer is the only limit.
LONGEST_TIMER_FRAMES = 5400
LONG_RUN_REQUESTS = 200
MEASURED_AFTER_REQUESTS, MEASURED_AFTER_S = 64, 20

log = logging.getLogger("playlens")


class Estimate:
    """For one remote agent, which has these episodes to play, so many blocks at a time."""

    def __init__(self, spec: str, episodes: Iterable[Setup], at_once: int) -> None:
        setups = list(episodes)
        self._spec, self._at_once = spec, at_once
        self._requests = sum(-(-_frames(setup) // setup.every) for setup in setups)
        # A live episode lasts as long as its game, however quick the server is.
        self._to_time = self._requests >= LONG_RUN_REQUESTS and all(setup.clock != LIVE for setup in setups)
        if self._requests >= LONG_RUN_REQUESTS:
            log.info(
                f"This will make up to about {self._requests:,} requests to {spec}, and fewer where episodes end early."
            )

    def measured(self, used: Usage) -> None:
        if (
            self._to_time
            and used.requests
            and (used.requests >= MEASURED_AFTER_REQUESTS or used.seconds >= MEASURED_AFTER_S)
        ):
            self._to_time, rate = False, used.requests / max(used.seconds, 1e-6) * self._at_once
            span = _span(self._requests / rate)
            log.info(f"{self._spec} answers {rate:,.1f} requests a second, so this takes up to about {span}.")


def _frames(setup: Setup) -> int:
    return LONGEST_TIMER_FRAMES if setup.max_frames == MAX_FRAMES else setup.max_frames


def _span(seconds: float) -> str:
    for unit, size in (("days", 86400), ("hours", 3600), ("minutes", 60)):
        if seconds >= 2 * size:
            return f"{seconds / size:,.0f} {unit}"
    return f"{max(seconds, 2):.0f} seconds"
