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
from playlens.agents.memory import AskedOnce
from playlens.agents.metered import metered
from playlens.agents.spending import Usage
from playlens.episodes.answer import consult
from playlens.episodes.batch import BLOCK_SEEDS, play_block
from playlens.episodes.clock import LIVE
from playlens.episodes.decision import Decision
from playlens.episodes.episode import Episode
from playlens.episodes.setup import Setup
from playlens.errors import InputError, UserCodeError
from playlens.games.own import blaming_users_game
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

    def __init__(self, series: Sequence[Series], hardware: Hardware, folder: Path | None, meter: bool = False) -> None:
        """Without a `folder`, replays come back as bytes, because a cluster's machines need not share a disk.

        With `meter`, every model is treated as a paid one.
        """
        self._series, self._hardware, self._folder, self._meter = series, hardware, folder, meter
        self._memories: dict[str, Agent] = {}
        self._agents: dict[object, Agent] = {}
        self._reported: dict[object, Usage] = {}
        self._games: GamePool | None = None
        #: This is told a series' index and each part of an episode that is played, as a whole one can take minutes.
        self.advance: Callable[[int, float], None] | None = None

    def load(self, index: int) -> tuple[AgentInfo, bool]:
        """Load this series' agent, check that it can play all its series, and return who it is and if it is paid."""
        agent, key = self._agent(self._series[index]), identity(self._series[index].agent)
        if any(view_of(series.setup.view).picture for series in self._series if identity(series.agent) == key):
            check_takes_pictures(agent)
        return agent.info, agent.paid

    def time(self, index: int, seed: int) -> float:
        """Return the seconds that an episode's first request takes, or its share if a server takes several."""
        series = self._series[index]
        games, agent = self._pool(series.setup), self._agent(series)
        with blaming_users_game(series.setup.game):
            request = Episode(games.first(1)[0], series.setup, seed, games.spares()).ask().request
        # Play then finds the answer in the journal. It is also left to play to report a failure.
        asked = with_journal(agent, self._folder / series.journals(seed)[0]) if self._folder else agent
        with suppress(UserCodeError):
            for answer in consult(asked, [request] if request else []):
                return (answer.ms or 0) / 1000 / min(agent.concurrency or 1, BLOCK_SEEDS)
        return 0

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
        agent, paths = self._asked_by(series, folder), {seed: series.path(folder, seed) for seed in seeds}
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
        play_block(agent, series.setup, missing, self._pool(series.setup), recorder_for, journals, series.timed)
        played = Played(sorted(finished, key=lambda recording: seeds.index(recording.seed)), kept=len(kept))
        for tally in tallies:
            played.counts += tally.counts()
        if series.examine:
            for recording in played.recordings:
                asked = with_journal(agent, folder / series.journals(recording.seed)[1])
                played.counts += series.examine(recording, asked)
        played.usage = self.take_usage(index)
        return played

    def _agent(self, series: Series) -> Agent:
        if (key := identity(series.agent)) not in self._agents:
            agent = load_on(self._hardware, series.agent)
            self._agents[key] = metered(agent) if series.has_model and (self._meter or series.memory) else agent
            self._reported[key] = usage_before(series.agent, self._agents[key])
        return self._agents[key]

    def _asked_by(self, series: Series, folder: Path) -> Agent:
        if series.memory and series.memory not in self._memories:
            # Without a shared disk, a memory lasts as long as its worker.
            self._memories[series.memory] = AskedOnce(self._agent(series), self._folder and folder / series.memory)
        return self._memories[series.memory] if series.memory else self._agent(series)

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
