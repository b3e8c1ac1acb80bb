"""What to tell someone whose agent's answers come late."""

import statistics
from contextlib import closing

from playlens.agents.contract import AgentInfo
from playlens.episodes.clock import LIVE, PAUSED, delay_s
from playlens.episodes.playable import acts_on_old_scenes, beyond_anyone
from playlens.episodes.setup import Setup
from playlens.experiments.series import Played
from playlens.games.contract import frame_rate
from playlens.games.registry import make_game


def latency_advice(setup: Setup, agent: AgentInfo, played: Played) -> str | None:
    if setup.clock == PAUSED:
        return None
    live = setup.clock == LIVE
    medians_ms = [recording.median_ms for recording in played.recordings if recording.median_ms is not None]
    latency_s = statistics.median(medians_ms or [0]) / 1000 if live else delay_s(setup.clock)
    with closing(make_game(setup.game, version=setup.version)) as game:
        fps = frame_rate(game)
    if latency_s * setup.speed * fps <= setup.every:
        return None
    return beyond_anyone(setup, latency_s) or (acts_on_old_scenes(agent.name, setup, fps, latency_s) if live else None)
