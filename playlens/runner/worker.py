"""Playing blocks of seeds. A block gives the same result on any worker."""

import tempfile
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

from playlens.agents.contract import Agent, AgentInfo, check_takes_pictures, without_servers_word
from playlens.agents.hardware import Hardware
from playlens.agents.journal import Journal, with_journal
from playlens.agents.kinds import AgentLike
from playlens.agents.loading import load_on, usage_before
from playlens.agents.spending import Usage
from playlens.episodes.batch import play_block
from playlens.episodes.clock import LIVE
from playlens.episodes.decision import Decision
from playlens.episodes.episode import Episode
from playlens.episodes.setup import Setup
from playlens.errors import InputError
from playlens.games.pool import GamePool
from playlens.replays.format import header_of
from playlens.replays.reader import Replay, read_replay
from playlens.replays.recording import Recording
from playlens.replays.writer import ReplayWriter
from playlens.runner.series import Played, Series
from playlens.views.view import view_of

PROGRESS_STEP = 0.005


class Worker:
    """What one process holds: each agent, loaded once, and the games of the latest block."""

    def __init__(self, series: Sequence[Series], hardware: Hardware, folder: Path | None) -> None:
        """Without a `folder`, replays come back as bytes, because a cluster's machines need not share a disk."""
        self._series, self._hardware, self._folder = series, hardware, folder
        self._agents: dict[object, Agent] = {}
        self._reported: dict[object, Usage] = {}
        self._games: GamePool | None = None
        #: This is told a series' index and each part of an episode that is played, as a whole one can take minutes.
        self.advance: Callable[[int, float], None] | None = None

    def load(self, index: int) -> tuple[AgentInfo, bool]:
        """Load this series' agent, check that it can play all its series, and return who it is and if it is paid."""
        source = self._series[index].agent
        if any(view_of(s.setup.view).picture for s in self._series if identity(s.agent) == identity(source)):
            check_takes_pictures(self._agent(source))
        return self._agent(source).info, self._agent(source).paid

    def play(self, index: int, seeds: Sequence[int], whole_blocks: bool) -> Played:
        """Replays that an interrupted run finished are kept. With `whole_blocks`, a local model's are kept only if
        the block is complete, since a smaller batch would move its last digits."""
        if self._folder:
            return self._play(index, seeds, self._folder, whole_blocks)
        with tempfile.TemporaryDirectory(prefix="playlens-block-") as scratch:
            played = self._play(index, seeds, Path(scratch), whole_blocks)
            played.replays = {recording.seed: recording.path.read_bytes() for recording in played.recordings}
        return played

    def take_usage(self, index: int) -> Usage:
        """Return what this series' agent has used since that was last asked."""
        key = identity(self._series[index].agent)
        if key not in self._agents:
            return Usage()
        before, self._reported[key] = self._reported[key], self._agents[key].usage
        return self._reported[key].since(before)

    def close(self) -> None:
        if self._games:
            self._games.close()

    def _play(self, index: int, seeds: Sequence[int], folder: Path, whole_blocks: bool) -> Played:
        series = self._series[index]
        agent, paths = self._agent(series.agent), {seed: series.path(folder, seed) for seed in seeds}
        found = (finished_replay(path, series.setup, seed, agent.info) for seed, path in paths.items())
        kept = [replay for replay in found if replay and not never_answered(replay)]
        if whole_blocks and agent.info.device and len(kept) < len(seeds):
            kept = []
        finished = [r.tally.recording(r.path, r.header.seed, r.result) for r in kept if r.result]
        tallies = [replay.tally for replay in kept]
        if self.advance:
            self.advance(index, len(kept))

        def recorder_for(episode: Episode) -> ReplayWriter:
            path = paths[episode.seed]
            path.parent.mkdir(parents=True, exist_ok=True)
            advance = partial(self.advance, index) if self.advance else lambda share: None
            writer = _ShownWriter(advance, path, episode, agent.info, finished.append)
            tallies.append(writer.tally)
            return writer

        missing = [seed for seed in seeds if seed not in {recording.seed for recording in finished}]
        journals = {seed: Journal(folder / series.journals(seed)[0]) for seed in missing} if agent.paid else None
        play_block(agent, series.setup, missing, self._pool(series.setup), recorder_for, journals)
        played = Played(sorted(finished, key=lambda recording: seeds.index(recording.seed)), kept=len(kept))
        for tally in tallies:
            played.counts += tally.counts()
        if series.examine:
            for recording in played.recordings:
                asked = with_journal(agent, folder / series.journals(recording.seed)[1])
                played.counts += series.examine(recording, asked)
        played.usage = self.take_usage(index)
        return played

    def _agent(self, source: AgentLike) -> Agent:
        if (key := identity(source)) not in self._agents:
            self._agents[key] = load_on(self._hardware, source)
            self._reported[key] = usage_before(source, self._agents[key])
        return self._agents[key]

    def _pool(self, setup: Setup) -> GamePool:
        if self._games is None or (self._games.name, self._games.version) != (setup.game, setup.version):
            self.close()
            self._games = GamePool(setup.game, setup.version)
        return self._games


def finished_replay(path: Path, setup: Setup, seed: int, agent: AgentInfo) -> Replay | None:
    """Return the replay at `path`, if it is whole and has the header that this run would give it."""
    if not path.exists():
        return None
    with suppress(InputError):
        replay = read_replay(path)
        then, now = replay.header, header_of(setup, seed, agent)
        if not (then.agent.served and agent.served):
            then, now = (replace(header, agent=without_servers_word(header.agent)) for header in (then, now))
        if then.to_json() == now.to_json():
            return replay
    return None


def never_answered(replay: Replay) -> bool:
    """Only the live clock plays on without answers. With no decision at all, the first request is still out."""
    tally = replay.tally
    return replay.header.clock == LIVE and not tally.answers and (tally.requests > 0 or not tally.decisions)


def identity(agent: AgentLike) -> object:
    """Return a key that is equal for the series that share an agent. A user's object need not be hashable."""
    return agent if isinstance(agent, str) else id(agent)


class _ShownWriter(ReplayWriter):
    def __init__(
        self,
        advance: Callable[[float], None],
        path: Path,
        episode: Episode,
        agent: AgentInfo,
        finished: Callable[[Recording], None],
    ) -> None:
        super().__init__(path, episode, agent, finished)
        self._advance, self._shown = advance, 0.0

    def add(self, decision: Decision) -> None:
        super().add(decision)
        if (share := decision.frame / self.header.max_frames) - self._shown > PROGRESS_STEP:
            self._advance(share - self._shown)
            self._shown = share

    def finish(self) -> None:
        super().finish()
        self._advance(1 - self._shown)
