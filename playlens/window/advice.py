"""Telling a person, as they watch, that an agent is too slow."""

from concurrent.futures import Future
from functools import partial

from playlens.episodes.clock import LIVE, delay_s
from playlens.episodes.lane import Lane
from playlens.episodes.playable import acts_on_old_scenes, beyond_anyone, longest_latency_s
from playlens.games.contract import frame_rate
from playlens.window.background import in_background

LEAST_ANSWERS = 3


class Adviser:
    def __init__(self) -> None:
        self._limit: Future[float] | None = None

    def advice(self, lane: Lane) -> str | None:
        episode, live = lane.episode, lane.episode.clock == LIVE
        if not lane.agent or (live and len(lane.latencies) < LEAST_ANSWERS):
            return None
        latency_s = (lane.latencies.median_s or 0) if live else delay_s(episode.clock)
        setup, fps = episode.as_setup(), frame_rate(episode.game)
        if latency_s * setup.speed * fps <= setup.every:
            return None
        # For a user's own game the limit has to be measured, which takes seconds.
        self._limit = self._limit or in_background(partial(longest_latency_s, setup.game, setup.every))
        if not self._limit.done():
            return None
        hopeless = None if self._limit.exception() else beyond_anyone(setup, latency_s)
        return hopeless or (acts_on_old_scenes(lane.agent.info.name, setup, fps, latency_s) if live else None)
