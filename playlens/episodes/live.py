"""One episode on the live clock, without a window."""

from contextlib import closing

from playlens.agents.contract import Agent
from playlens.episodes.episode import Episode, Recorder
from playlens.episodes.lane import LIVE_TIMEOUT_S, Lane
from playlens.episodes.latencies import Latencies
from playlens.episodes.metronome import Metronome
from playlens.games.contract import frame_rate


def play_live(agent: Agent, episode: Episode, recorder: Recorder, latencies: Latencies, last: bool) -> None:
    with closing(Lane(episode, recorder, agent, latencies=latencies)) as lane:
        # Before the clock starts, since the first request may have to start a second Doom engine.
        lane.prepare()
        metronome = Metronome()
        while not episode.end:
            metronome.wait(1 / (frame_rate(episode.game) * episode.speed))
            lane.step()
            lane.prepare()
        if not last:
            # Or the next episode would ask the agent while it is still busy with this one.
            lane.wait(LIVE_TIMEOUT_S)
