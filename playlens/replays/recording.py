"""`record`: play seeds and keep their replays."""

import re
import zlib
from collections.abc import Iterable, Sequence
from contextlib import closing
from pathlib import Path

from playlens import progress
from playlens.agents.contract import Agent, AgentInfo
from playlens.agents.specs import AgentLike, Hardware, agent_in_use, public_spec
from playlens.episodes.assists import format_assist
from playlens.episodes.batch import blocks, play_block
from playlens.episodes.clock import PAUSED
from playlens.episodes.decision import Decision
from playlens.episodes.episode import Episode
from playlens.episodes.seeds import SeedsLike, parse_seeds
from playlens.episodes.setup import DEFAULT_EVERY, Setup, make_setup, warn_of_training_seeds
from playlens.errors import InputError, PlaylensError
from playlens.files import StrPath, absolute, check_folder, own_folder
from playlens.games.catalog import GamePool, public_name
from playlens.replays.format import SUFFIX
from playlens.replays.summary import Recording
from playlens.replays.writer import ReplayWriter


def record(
    game: str,
    agent: AgentLike = "pocket",
    *,
    out: StrPath,
    seeds: SeedsLike = "0-9",
    assist: str = "off",
    control: str | None = None,
    clock: str = PAUSED,
    every: int = DEFAULT_EVERY,
    frames: int | None = None,
    device: str | None = None,
    dtype: str | None = None,
    force: bool = False,
) -> list[Recording]:
    """Play `game` once for each seed, and write one replay each into the folder `out`."""
    setup = make_setup(game, [agent], assist=assist, control=control, clock=clock, every=every, frames=frames)
    Hardware.parse(device, dtype)
    folder = absolute(out)
    paths = replay_paths(folder, setup, public_spec(agent), parse_seeds(seeds))
    check_folder(folder)
    refuse_existing(paths.values(), force)
    with agent_in_use(agent, device, dtype) as loaded, own_folder(folder), closing(GamePool(setup.game)) as games:
        refuse_existing(paths.values(), force)
        with progress.track("Playing", len(paths)) as task:
            return record_seeds(loaded, setup, paths, games, task)


def replay_paths(folder: Path, setup: Setup, spec: str, seeds: Sequence[int], prefix: str = "") -> dict[int, Path]:
    """Names that differ wherever the set-ups do, so that several runs can share a folder."""
    parts = [public_name(setup.game), AgentInfo(spec).name, format_assist(setup.assist), *setup.control]
    parts += [setup.clock] * (setup.clock != PAUSED) + [f"every{setup.every}"] * (setup.every != DEFAULT_EVERY)
    stem = prefix + "_".join(map(file_safe, parts))
    return {seed: folder / f"{stem}_seed{seed:03}{SUFFIX}" for seed in seeds}


def file_safe(name: str) -> str:
    safe = re.sub(r"[^\w.+]+", "-", name).strip("-.")
    # A file name holds 255 bytes, and has several of these parts.
    return (
        safe
        if len(safe.encode()) <= 48
        else f"{safe.encode()[:39].decode(errors='ignore')}-{zlib.crc32(name.encode()):08x}"
    )


def refuse_existing(paths: Iterable[Path], force: bool) -> None:
    if not force and (taken := next((path for path in paths if path.exists()), None)):
        raise InputError(f"{taken} already exists. Add --force to replace it, or choose another --out.")


def record_seeds(
    agent: Agent, setup: Setup, paths: dict[int, Path], games: GamePool, task: progress.Task | None = None
) -> list[Recording]:
    """Play the seeds that `paths` names. `task` advances by one for each."""
    warn_of_training_seeds(agent.info, setup.game, paths)
    finished: list[Recording] = []

    def recorder_for(episode: Episode) -> ReplayWriter:
        path = paths[episode.seed]
        if task is None:
            return ReplayWriter(path, episode, agent.info, finished.append)
        return _ShownWriter(task, path, episode, agent.info, finished)

    for block in blocks(list(paths)):
        play_block(agent, setup, block, games, recorder_for)
    if all(0 < recording.decisions == recording.errors for recording in finished):
        raise PlaylensError(f"{agent.info.spec} never gave a valid answer. The replays hold its errors.")
    by_seed = {recording.seed: recording for recording in finished}
    return [by_seed[seed] for seed in paths]


class _ShownWriter(ReplayWriter):
    """Moves a progress bar as the episode goes, since one with a large model can take many minutes."""

    def __init__(
        self, task: progress.Task, path: Path, episode: Episode, agent: AgentInfo, finished: list[Recording]
    ) -> None:
        super().__init__(path, episode, agent, finished.append)
        self._task, self._shown = task, 0.0

    def add(self, decision: Decision) -> None:
        super().add(decision)
        if (share := decision.frame / self.header.max_frames) - self._shown > 0.005:
            self._task.advance(share - self._shown)
            self._shown = share

    def finish(self) -> None:
        super().finish()
        self._task.advance(1 - self._shown)
