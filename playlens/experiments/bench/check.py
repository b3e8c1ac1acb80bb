"""Making a bench's table again from its replays."""

import json
import math
from collections.abc import Collection
from pathlib import Path
from typing import Any

from playlens.episodes.seeds import parse_seeds
from playlens.errors import PlaylensError, shorten
from playlens.experiments.bench.folder import SUMMARY
from playlens.experiments.bench.plan import BenchPlan, baselines_of
from playlens.experiments.bench.ranking import rank
from playlens.experiments.bench.result import FORMAT_VERSION
from playlens.experiments.bench.suites import SUITES
from playlens.games.registry import is_users_own, make_game
from playlens.replays.paths import replay_name
from playlens.replays.verifier import Verification

# Another machine may round a last digit the other way.
TOLERANCE = 0.011
CHECKED = ["the ranking in bench.json"]
AUTHORS_WORD = [
    "that no agent or seed was left out of the ranking",
    "its notes, and its copies in the page, CSV and Markdown",
]


def check_table(folder: Path, verified: Collection[Path], own_game: str | None = None) -> Verification:
    """`verified` are the replays that have been played again, and no other may count."""
    warnings: list[str] = []
    try:
        problem = _problem(folder, verified, own_game, warnings)
    except PlaylensError as error:
        problem = str(error).partition(". Delete it")[0].rstrip(".")
    except (ValueError, KeyError, TypeError, OSError, RecursionError):
        problem = "it is damaged, or a replay that it rests on is missing"
    played = "the ranking, made again from the replays"
    return Verification(
        folder / SUMMARY, not problem, None, problem, True, False, played, CHECKED, AUTHORS_WORD, warnings
    )


def _problem(folder: Path, verified: Collection[Path], own_game: str | None, warnings: list[str]) -> str | None:
    stored = json.loads((folder / SUMMARY).read_bytes())
    if stored["playlens"] != FORMAT_VERSION:
        return "its format is unknown; if it is newer, upgrade"
    plan = BenchPlan.model_validate(stored["settings"])
    if plan.suite is not None:
        suite = SUITES.get(plan.suite)
        listed_games = [(g.game, g.max_frames, (g.game_version, g.text_version), g.every, g.view) for g in plan.games]
        if suite is None or listed_games != [(*listed, suite.every, "prose") for listed in suite.games]:
            return f"its games are not those of the suite {shorten(plan.suite)!r}"
    for bench_game in plan.games:
        name = own_game if is_users_own(bench_game.game) else bench_game.game
        with make_game(name or "", version=(bench_game.game_version, bench_game.text_version)) as game:
            if bench_game.baselines != baselines_of(game):
                return f"its baselines are not those of {bench_game.game}"
    bench = rank(folder, plan)
    prefixes = [prefix for bench_game in plan.games for _, prefix in bench_game.references()]
    counted = {folder / replay_name(prefix, seed) for prefix in prefixes for seed in parse_seeds(plan.seeds)}
    counted.update(folder / episode["path"] for episode in bench.episodes)
    if unchecked := counted.difference(verified):
        return f"it counts {min(unchecked).relative_to(folder).as_posix()}, which is a link to elsewhere"
    if extra := sum(path.is_relative_to(folder) and path not in counted for path in verified):
        warnings.append(f"{extra:,} replays in the folder are not counted in it, as happens after an unfinished run.")
    return _difference(json.loads(json.dumps(bench.to_dict())), stored, "")


def _difference(made: Any, stored: Any, path: str) -> str | None:
    """Notes are let pass, since their wording may change between releases."""
    if isinstance(made, dict) and isinstance(stored, dict):
        parts = [(made[key], stored.get(key), f"{path}.{key}") for key in made if key not in ("notes", "settings")]
    elif isinstance(made, list) and isinstance(stored, list) and len(made) == len(stored):
        parts = [
            (ours, theirs, f"{path}[{index}]") for index, (ours, theirs) in enumerate(zip(made, stored, strict=True))
        ]
    else:
        numbers = isinstance(made, float) and isinstance(stored, int | float)
        if math.isclose(made, stored, abs_tol=TOLERANCE) if numbers else made == stored:
            return None
        return f"{path.lstrip('.')} is {shorten(repr(stored), 40)}, but the replays give {shorten(repr(made), 40)}"
    return next(filter(None, (_difference(*part) for part in parts)), None)
