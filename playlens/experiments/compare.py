"""`compare`: play several setups on the same seeds, and show them side by side."""

import shutil
from collections.abc import Sequence
from contextlib import closing, suppress
from dataclasses import replace
from itertools import zip_longest
from pathlib import Path
from typing import Any

from playlens.agents.hardware import Hardware
from playlens.agents.kinds import AgentLike, public_spec
from playlens.agents.remote.allowance import Spending
from playlens.datasets.tables import write_table
from playlens.episodes.lineup import line_up
from playlens.episodes.seeds import SeedsLike, format_seeds, parse_seeds
from playlens.episodes.setup import MAX_FRAMES, Setup, check_speed_matters, make_setup
from playlens.errors import InputError
from playlens.experiments.comparison import Comparison, contender, shown_seed
from playlens.experiments.replay_folder import ReplayFolder
from playlens.experiments.runner import Runner
from playlens.experiments.series import Series
from playlens.experiments.summary import caption_for
from playlens.files import StrPath, absolute, check_output, file_safe, own_folder
from playlens.games.contract import frame_rate
from playlens.games.registry import canonical, make_game, public_name
from playlens.options import Several, with_options
from playlens.replays.games import Allowed
from playlens.replays.paths import SUFFIX, name_prefix, replay_name
from playlens.replays.reader import Replay, open_replay, read_replay
from playlens.video.caption import Caption
from playlens.video.clip import SUFFIXES, Clip, check_panel_count, make_clip
from playlens.video.render import render_replays
from playlens.views.view import PROSE


@with_options(Setup, Clip, Hardware, Spending, without=("assist", "view", "frame"))
def compare(
    game: str,
    agents: Several[AgentLike] = (),
    assists: Several[str] = (),
    *,
    out: StrPath | None = None,
    seeds: SeedsLike = "0-9",
    view: Several[str] = PROSE,
    pick: int | None = None,
    force: bool = False,
    **options: Any,
) -> Comparison:
    """One panel per agent, assist and view. `out` is a video, a page or a .csv, and the replays go beside it."""
    game, seed_list, hardware = canonical(game), parse_seeds(seeds), Hardware.parse(options)
    with closing(make_game(game)) as sample:
        fps, lineup = frame_rate(sample), line_up(sample, agents, assists, view, ("pocket", "parrot"), both_ways=True)
        seconds = sample.compared_seconds
    check_panel_count(len(lineup))
    frames = (seconds * fps if seconds else MAX_FRAMES) if options["frames"] is None else options["frames"]
    panels = []
    for index, (agent, assist, told) in enumerate(lineup, 1):
        setup = make_setup(game, options | {"assist": assist, "view": told, "frames": frames}, [agent])
        check_speed_matters(setup)
        panels.append(Series(agent, setup, seed_list, f"{index}_{name_prefix(setup, public_spec(agent))}"))
    if pick is not None and pick not in seed_list:
        raise InputError(f"--pick {pick} is not among the seeds {format_seeds(seed_list)}. Pick one of them.")
    path = absolute(out or f"{file_safe(public_name(game))}.mp4")
    table_only = path.suffix.lower() == ".csv"
    clip = make_clip(path.with_suffix(".mp4") if table_only else path, len(panels), options)
    if clip.start * fps > frames:
        raise InputError(
            f"--start {clip.start:g} is past the {frames / fps:g} s that are played. Raise --frames, or start earlier."
        )
    home = ReplayFolder(_replays_beside(path), panels, force)
    check_output(path, home.replaces)

    with Runner(panels, home.writing, hardware, spending=Spending.parse(options)) as runner, own_folder(home.folder):
        home.refuse_others(runner)
        played = _compared(runner, panels, clip.names, pick, path)
        settled = [replace(panel, recordings=home.settled(panel.recordings)) for panel in played.panels]
        comparison = replace(played, panels=settled)
        # Made whole first, and put in place only once its replays are.
        made = home.writing / f".unfinished{path.suffix}"
        try:
            if table_only:
                _tabulate(comparison, made)
            else:
                shown = [read_replay(panel.recordings[played.seeds.index(played.seed)]) for panel in played.panels]
                caption = _caption(played, shown, clip.names, home.folder)
                video = render_replays(shown, made, clip, Allowed(game, [s.setup.view for s in panels]), caption)
                comparison = replace(
                    comparison, video=replace(video, path=path), shown=caption.note, sentence=caption.sentence
                )
            home.publish()
            shutil.move(made, path)
        finally:
            made.unlink(missing_ok=True)
        if home.replaces:
            _remove_earlier_panels(home.folder, {r.path for panel in settled for r in panel.recordings})
        home.tidy()
    return comparison


def _replays_beside(path: Path) -> Path:
    """NAME-replays, unless another output of that NAME rests on those."""

    def own(output: Path) -> Path:
        return output.with_name(f"{output.stem}-{output.suffix[1:].lower()}-replays")

    shared = path.with_name(f"{path.stem}-replays")
    others = [path.with_suffix(suffix) for suffix in (*SUFFIXES, ".csv") if suffix != path.suffix.lower()]
    taken = shared.exists() and any(other.exists() and not own(other).exists() for other in others)
    return own(path) if taken or own(path).exists() else shared


def _remove_earlier_panels(folder: Path, current: set[Path]) -> None:
    """So that the folder matches the video. A file is ours only if it has the very name that we gave it."""
    for path in set(folder.glob(f"[1-6]_*_seed*{SUFFIX}")) - current:
        with suppress(InputError):
            header = open_replay(path).header
            if path.name[2:] == replay_name(name_prefix(header, header.agent.spec), header.seed):
                path.unlink()


def _compared(
    runner: Runner, panels: Sequence[Series], names: Sequence[str], pick: int | None, path: Path
) -> Comparison:
    played, first = runner.play("Playing"), panels[0]
    contenders = []
    for series, name in zip_longest(panels, names):
        info = runner.info(series)
        contenders.append(contender(name or info.name, info.spec, series.setup, played[series], played[first]))
    seed, rank = shown_seed(dict(zip(first.seeds, played[first].scores, strict=True)), pick)
    game, clock, speed = public_name(first.setup.game), first.setup.clock, first.setup.speed
    return Comparison(game, list(first.seeds), contenders, seed, rank, path, None, clock, speed)


def _tabulate(comparison: Comparison, path: Path) -> None:
    beside = comparison.path.parent
    rows = [row | {"path": Path(row["path"]).relative_to(beside).as_posix()} for row in comparison.rows()]
    write_table(path, list(rows[0]), [list(row.values()) for row in rows])


def _caption(comparison: Comparison, shown: Sequence[Replay], names: Sequence[str], folder: Path) -> Caption:
    scores = [dict(zip(comparison.seeds, panel.scores, strict=True)) for panel in comparison.panels]
    return caption_for(shown, names, scores, folder.name)
