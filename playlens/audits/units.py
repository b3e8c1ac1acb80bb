"""The unit of an audit's work: one condition on one block of seeds. It gives the same result anywhere."""

import tempfile
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from playlens.agents.contract import Agent, AgentInfo
from playlens.agents.specs import AgentLike, load_agent, usage_of
from playlens.audits.behaviour import count_decisions
from playlens.audits.conditions import Condition
from playlens.audits.verdict import ALONE, DEMO, SWAPPED
from playlens.games.catalog import GamePool
from playlens.replays.format import SUFFIX
from playlens.replays.reader import read_decisions
from playlens.replays.recording import record_seeds


@dataclass(frozen=True)
class Unit:
    #: Where its replays go, within the audit's replay folder.
    place: str
    name: str
    condition: Condition
    seeds: tuple[int, ...]


@dataclass(frozen=True)
class Done:
    """Replays travel as bytes, because a cluster's machines need not share a disk."""

    unit: Unit
    replays: dict[str, bytes]
    episodes: list[dict[str, Any]]
    counts: dict[str, int]
    usage: tuple[int, int]


def replay_name(seed: int) -> str:
    return f"seed{seed:03}{SUFFIX}"


class Player:
    """What one worker holds: the agent, loaded once, and the games of the latest unit."""

    def __init__(self, agent: AgentLike, device: str | None, dtype: str | None, scratch: Path | None) -> None:
        self._source, self._device, self._dtype, self._scratch = agent, device, dtype, scratch
        self._agent: Agent | None = None
        self._games: GamePool | None = None

    @property
    def agent(self) -> Agent:
        self._agent = self._agent or load_agent(self._source, device=self._device, dtype=self._dtype)
        return self._agent

    def info(self) -> AgentInfo:
        return self.agent.info

    def play(self, unit: Unit) -> Done:
        setup = unit.condition.setup
        agent = load_agent(unit.condition.agent) if unit.condition.agent else self.agent
        if self._games is None or self._games.name != setup.game:
            self.close()
            self._games = GamePool(setup.game)
        before = usage_of(agent)
        counts: Counter[str] = Counter()
        with tempfile.TemporaryDirectory(prefix="playing-", dir=self._scratch) as folder:
            paths = {seed: Path(folder) / replay_name(seed) for seed in unit.seeds}
            recordings = record_seeds(agent, setup, paths, self._games)
            for seed, path in paths.items() if unit.name in (DEMO, ALONE, SWAPPED) else ():
                counts += count_decisions(read_decisions(path), seed, agent if unit.name == DEMO else None)
            replays = {path.name: path.read_bytes() for path in paths.values()}
        episodes = [r.to_dict() | {"path": f"replays/{unit.place}/{r.path.name}"} for r in recordings]
        requests, tokens = usage_of(agent)
        return Done(unit, replays, episodes, dict(counts), (requests - before[0], tokens - before[1]))

    def close(self) -> None:
        if self._games:
            self._games.close()
