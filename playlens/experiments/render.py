"""`render`: replays side by side. Those of a comparison bring the scores of its other seeds with them."""

import logging
import re
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from playlens import progress
from playlens.errors import PlaylensError, check_range
from playlens.experiments.comparison import shown_seed
from playlens.experiments.summary import caption_for
from playlens.files import StrPath, absolute, check_output
from playlens.games.contract import Game
from playlens.games.run import Run
from playlens.options import Several, with_options
from playlens.replays.games import Allowed, open_games
from playlens.replays.paths import SUFFIX, PathsLike, find_replays, replay_name
from playlens.replays.reader import Replay, read_replay
from playlens.replays.stepper import Mismatch, Stepper
from playlens.video.caption import Caption, seed_note, seen_from, verify_command
from playlens.video.clip import FASTEST_PACE, MAX_PANELS, SLOWEST_PACE, Clip, make_clip
from playlens.video.render import render_replays
from playlens.video.video import Video

#: How `compare` names a replay: by its panel, and then its seed.
COMPARED = re.compile(rf"([1-{MAX_PANELS}]_.+_)seed(\d{{3,10}}){re.escape(SUFFIX)}")

log = logging.getLogger("playlens")


@with_options(Clip)
def render(
    replays: PathsLike,
    *,
    out: StrPath,
    speed: float = 1,
    game: str | None = None,
    view: Several[str] = (),
    partial: bool = False,
    force: bool = False,
    **options: Any,
) -> Video:
    """Draw up to six replays side by side into `out`: .mp4, .webm, .gif, an .html page, or .png for one `frame`.

    Of the whole folder of a comparison, it shows the seed that `compare` would.
    """
    path, paths = absolute(out), _one_seed(find_replays(replays, partial))
    check_range("--speed", speed, SLOWEST_PACE, FASTEST_PACE)
    clip = replace(make_clip(path, len(paths), options), pace=speed)
    check_output(path, force)
    opened = [read_replay(replay, partial) for replay in paths]
    if scores := _all_seeds(opened, game):
        caption = caption_for(opened, clip.names, scores, seen_from(path.parent, paths[0].parent))
    else:
        command = verify_command(opened, _targets(path.parent, paths))
        caption = Caption(seed_note([replay.header.seed for replay in opened]), command)
    return render_replays(opened, path, clip, Allowed(game, view), caption)


def _one_seed(paths: list[Path]) -> list[Path]:
    """Of a whole comparison, or more of one than fits, the replays of the seed with the first panel's median score."""
    found = [match for path in paths if (match := COMPARED.fullmatch(path.name))]
    prefixes, folder = list(dict.fromkeys(match[1] for match in found)), paths[0].parent
    if len(found) < len(paths) or (len(paths) <= MAX_PANELS and set(paths) != set(folder.glob(f"*{SUFFIX}"))):
        return paths
    if any(path.parent != folder for path in paths) or len(prefixes) == len(paths):
        return paths
    seeds = set.intersection(*({int(match[2]) for match in found if match[1] == prefix} for prefix in prefixes))
    results = {seed: read_replay(folder / replay_name(prefixes[0], seed)).result for seed in seeds}
    scores = {seed: result.score for seed, result in results.items() if result}
    return [folder / replay_name(prefix, shown_seed(scores)[0]) for prefix in prefixes] if scores else paths


def _targets(folder: Path, paths: Sequence[Path]) -> list[str]:
    """A card has no room for many long names, so it names their folder where that says no less."""
    parents = {path.parent for path in paths}
    if len(paths) > 1 and all(folder in parent.parents for parent in parents):
        return sorted(seen_from(folder, parent) for parent in parents)
    return [seen_from(folder, path) for path in paths]


def _all_seeds(shown: Sequence[Replay], own_game: str | None) -> list[dict[int, float]] | None:
    """Each panel's score on every seed, if these are one seed's replays in a comparison's folder."""
    folder, prefixes = shown[0].path.parent, [m[1] for r in shown if (m := COMPARED.fullmatch(r.path.name))]
    if len(prefixes) < len(shown) or len({(r.path.parent, r.header.seed, r.header.game) for r in shown}) > 1:
        return None
    beside = [match for path in folder.iterdir() if (match := COMPARED.fullmatch(path.name))]
    seeds = sorted({int(match[2]) for match in beside if match[1] in prefixes} | {shown[0].header.seed})
    if len(seeds) == 1:
        return None
    scores: list[dict[int, float]] = []
    with ExitStack() as stack, progress.track("Checking the other seeds", len(seeds) * len(shown)) as task:
        for replay, prefix in zip(shown, prefixes, strict=True):
            (game,) = open_games(stack, replay, own_game).first(1)
            scores.append({})
            for seed in seeds:
                path = folder / replay_name(prefix, seed)
                if (score := _score_played_again(path, replay, seed, game)) is None:
                    log.warning(f"{path.name} is missing or does not play back, so the figures are of one seed alone.")
                    return None
                scores[-1][seed] = score
                task.advance()
    return scores


def _score_played_again(path: Path, like: Replay, seed: int, game: Game) -> float | None:
    """None unless it has the setup and agent of `like`, and its actions really give its score."""
    try:
        replay = read_replay(path)
        run = Run(game, seed, like.header.max_frames)
        for _ in Stepper(run, like.header, partial(next, replay.decisions(), None)).steps():
            pass
    except (PlaylensError, Mismatch):
        return None
    run.advance_to(replay.frames)
    same = replay.header == replace(like.header, seed=seed, versions=replay.header.versions)
    return run.score if same and run.end and replay.result and replay.result.score == run.score else None
