"""`compare`: play several set-ups on the same seeds, and show them side by side."""

import statistics
from collections.abc import Sequence
from contextlib import ExitStack, closing
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

from playlens import progress
from playlens.agents.specs import AgentLike, Hardware, agent_in_use, public_spec
from playlens.audits.statistics import Interval, mean_interval, wins_ties_losses
from playlens.episodes.assists import format_assist
from playlens.episodes.clock import PAUSED
from playlens.episodes.lineup import Several, line_up
from playlens.episodes.seeds import SeedsLike, format_seeds, parse_seeds
from playlens.episodes.setup import DEFAULT_EVERY, Setup, make_setup
from playlens.errors import InputError
from playlens.files import StrPath, absolute, check_folder, check_output, own_folder
from playlens.games.catalog import GamePool, canonical, make_game, public_name
from playlens.games.contract import frame_rate
from playlens.protocol.tables import write_table
from playlens.replays.format import SUFFIX
from playlens.replays.picture.wording import number
from playlens.replays.reader import read_replay
from playlens.replays.recording import file_safe, record_seeds, refuse_existing, replay_paths
from playlens.replays.rendering import Video, check_panel_count, make_clip, render_replays
from playlens.replays.summary import Recording

DEFAULT_SECONDS = 30


@dataclass(frozen=True)
class Contender:
    """One panel over all seeds. `difference` and the counts are its scores against the first panel's."""

    name: str
    agent: str
    assist: str
    scores: list[float]
    mean: float
    median: float
    interval: Interval | None
    difference: float
    difference_interval: Interval | None
    wins: int
    ties: int
    losses: int
    recordings: list[Recording]


@dataclass(frozen=True)
class Comparison:
    game: str
    seeds: list[int]
    panels: list[Contender]
    #: The seed in the video, and its rank from the top among the first panel's scores.
    seed: int
    rank: int
    path: Path
    video: Video | None

    def rows(self) -> list[dict[str, Any]]:
        """One row per episode, as `pandas.DataFrame` takes them."""
        return [
            {"game": self.game, "panel": panel.name, "agent": panel.agent, "assist": panel.assist} | episode.to_dict()
            for panel in self.panels
            for episode in panel.recordings
        ]

    def to_dict(self) -> dict[str, Any]:
        panels = [asdict(p) | {"recordings": [episode.to_dict() for episode in p.recordings]} for p in self.panels]
        return {
            "game": self.game,
            "seeds": self.seeds,
            "seed": self.seed,
            "rank": self.rank,
            "path": str(self.path),
            "panels": panels,
        }

    def _repr_html_(self) -> str | None:
        return self.video._repr_html_() if self.video else None


def compare(
    game: str,
    agents: Several[AgentLike] = (),
    assists: Several[str] = (),
    *,
    out: StrPath | None = None,
    seeds: SeedsLike = "0-9",
    pick: int | None = None,
    control: str | None = None,
    clock: str = PAUSED,
    every: int = DEFAULT_EVERY,
    frames: int | None = None,
    start: float = 0,
    seconds: float | None = None,
    size: str | tuple[int, int] | None = None,
    title: str | None = None,
    names: Sequence[str] = (),
    device: str | None = None,
    dtype: str | None = None,
    force: bool = False,
) -> Comparison:
    """One panel per agent and assist. `out` is a video, or a .csv of the episodes; replays go beside it."""
    game = canonical(game)
    with closing(make_game(game)) as sample:
        fps, lineup = frame_rate(sample), line_up(sample, agents, assists, ("pocket", "parrot"), both_ways=True)
    check_panel_count(len(lineup))
    frames = DEFAULT_SECONDS * fps if frames is None else frames
    setups = [
        make_setup(game, [a], assist=s, control=control, clock=clock, every=every, frames=frames) for a, s in lineup
    ]
    seed_list = parse_seeds(seeds)
    if pick is not None and pick not in seed_list:
        raise InputError(f"--pick {pick} is not among the seeds {format_seeds(seed_list)}. Pick one of them.")
    Hardware.parse(device, dtype)
    path = absolute(out or f"{file_safe(public_name(game))}.mp4")
    table_only = path.suffix.lower() == ".csv"
    clip = make_clip(path.with_suffix(".mp4") if table_only else path, len(lineup), start, seconds, size, title, names)
    if start * fps > frames:
        raise InputError(
            f"--start {start:g} is past the {frames / fps:g} s that are played. Raise --frames, or start earlier."
        )
    check_output(path, force)
    folder = path.with_name(f"{path.stem}-replays")
    check_folder(folder)
    plans = [
        (agent, setup, replay_paths(folder, setup, public_spec(agent), seed_list, f"{index}_"))
        for index, ((agent, _), setup) in enumerate(zip(lineup, setups, strict=True), 1)
    ]
    refuse_existing((replay for _, _, paths in plans for replay in paths.values()), force)

    with ExitStack() as stack:
        distinct = {id(a) if not isinstance(a, str) else a: a for a, _ in lineup}
        loaded = {key: stack.enter_context(agent_in_use(a, device, dtype)) for key, a in distinct.items()}
        stack.enter_context(own_folder(folder))
        played = []
        with closing(GamePool(game)) as games, progress.track("Playing", len(plans) * len(seed_list)) as task:
            for agent, setup, paths in plans:
                player = loaded[agent if isinstance(agent, str) else id(agent)]
                played.append((player.info, setup, record_seeds(player, setup, paths, games, task)))
        # --force replaces the last comparison whole, so that the folder matches the video.
        current = {replay for _, _, paths in plans for replay in paths.values()}
        for stale in set(folder.glob(f"[1-6]_*_seed*{SUFFIX}")) - current if force else ():
            stale.unlink()
        given = [*clip.names, *[None] * len(played)]
        panels = [
            _contender(name or info.name, info.spec, setup, recordings, played[0][2])
            for (info, setup, recordings), name in zip(played, given, strict=False)
        ]
        seed, rank = shown_seed(dict(zip(seed_list, panels[0].scores, strict=True)), pick)
        comparison = Comparison(public_name(game), seed_list, panels, seed, rank, path, None)
        if table_only:
            rows = [row | {"path": Path(row["path"]).relative_to(path.parent).as_posix()} for row in comparison.rows()]
            write_table(path, list(rows[0]), [list(row.values()) for row in rows])
            return comparison
        count = len(seed_list)
        note = None
        if count > 1:
            how = f"the median of {count}" if pick is None else f"picked, rank {rank} of {count}"
            note = f"seed {seed}: {how} for panel 1"
        overall = [f"over {count} seeds: median {number(p.median)}, mean {number(p.mean)}" for p in panels if count > 1]
        replays = [read_replay(paths[seed]) for _, _, paths in plans]
        return replace(comparison, video=render_replays(replays, path, clip, game, note, overall))


def shown_seed(scores: dict[int, float], pick: int | None = None) -> tuple[int, int]:
    """The picked seed, or the one with the median score (the lower of two), and its rank from the top."""
    ordered = sorted(scores, key=lambda seed: (scores[seed], seed))
    seed = ordered[(len(ordered) - 1) // 2] if pick is None else pick
    return seed, 1 + sum(score > scores[seed] for score in scores.values())


def _contender(name: str, spec: str, setup: Setup, recordings: list[Recording], first: list[Recording]) -> Contender:
    scores, reference = [r.score for r in recordings], [r.score for r in first]
    differences = [score - other for score, other in zip(scores, reference, strict=True)]
    return Contender(
        name,
        spec,
        format_assist(setup.assist),
        scores,
        statistics.fmean(scores),
        statistics.median(scores),
        mean_interval(scores),
        statistics.fmean(differences),
        mean_interval(differences),
        *wins_ties_losses(scores, reference),
        recordings,
    )
