"""What the runner plays, and what comes of it."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from playlens.agents.contract import Agent
from playlens.agents.kinds import AgentLike, place_of
from playlens.agents.loading import Usage
from playlens.agents.remote.network import NetworkAgent
from playlens.episodes.setup import Setup
from playlens.replays.paths import replay_name
from playlens.replays.recording import Recording

JOURNALS = ".playlens-journal"


@dataclass(frozen=True, eq=False)
class Series:
    """One agent under one setup, on some seeds."""

    agent: AgentLike
    setup: Setup
    seeds: Sequence[int]
    #: Each replay's path within the runner's folder, up to its seed.
    prefix: str
    #: Shown beside the progress bar.
    name: str = ""
    #: Counts things in each finished replay, on the worker that holds the agent.
    examine: Callable[[Recording, Agent], Counter[str]] | None = None

    @property
    def remote(self) -> bool:
        agent = self.agent
        return place_of(agent) == "remote" if isinstance(agent, str) else isinstance(agent, NetworkAgent)

    def path(self, folder: Path, seed: int) -> Path:
        return folder / replay_name(self.prefix, seed)

    def journals(self, folder: Path, seed: int) -> tuple[Path, Path]:
        """Where a remote agent's answers wait until the block is done: those of play, and those of `examine`."""
        stem = f"{self.prefix.replace('/', '_')}{seed}"
        return folder / JOURNALS / f"{stem}.played", folder / JOURNALS / f"{stem}.examined"

    def paths(self, folder: Path) -> list[Path]:
        return [self.path(folder, seed) for seed in self.seeds]


@dataclass
class Played:
    """The episodes of a block or of a whole series, in the order of their seeds."""

    recordings: list[Recording] = field(default_factory=list)
    counts: Counter[str] = field(default_factory=Counter)
    usage: Usage = field(default_factory=Usage)
    #: How many of them an earlier run had finished.
    kept: int = 0
    #: By seed, from a worker that does not share the runner's disk.
    replays: dict[int, bytes] = field(default_factory=dict)

    @property
    def scores(self) -> list[float]:
        return [recording.score for recording in self.recordings]
