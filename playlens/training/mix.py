"""The conditions under which a game's examples are played: cadence, delay, view and help."""

import random
from collections.abc import Mapping
from dataclasses import replace
from typing import TypeVar

from playlens.episodes import assists
from playlens.episodes.assists import Assist
from playlens.episodes.clock import PAUSED
from playlens.episodes.episode import Episode
from playlens.games.contract import frame_rate
from playlens.training.settings import Settings
from playlens.views.narrators import text_views
from playlens.views.view import JSON, PROSE, REWORDED, view_of

#: Each with its weight. Cadences are multiples of `--every`.
VIEWS = {PROSE: 42, REWORDED: 42, JSON: 16}
CADENCES = {0.25: 8, 0.5: 8, 0.75: 6, 1: 48, 1.5: 8, 2: 22}
DELAYS_FRAMES = {0: 70, 1: 22, 2: 8}
#: A delay that the request tells of can be allowed for, so it may be longer.
TOLD_DELAYS_FRAMES = dict.fromkeys(range(8), 1)
TIMING_SHARE = 0.06
ASSISTS: dict[Assist, float] = {
    (): 80,
    assists.ON: 11,
    ("hints",): 2,
    ("rules",): 2,
    ("outcomes",): 3,
    ("hints", "rules", "outcomes"): 2,
}

T = TypeVar("T")


def change_conditions(run: Episode, settings: Settings, draw: random.Random) -> None:
    """The agent is not told the cadence, so it has to learn moves that are sound at all of them."""
    if settings.views:
        run.view = draw.choice(settings.views)
    else:
        view = _drawn({view: VIEWS[view] for view in text_views(run.game)}, draw)
        run.view = view + "+timing" * (draw.random() < TIMING_SHARE)
    delay = _drawn(TOLD_DELAYS_FRAMES if view_of(run.view).timing else DELAYS_FRAMES, draw)
    run.clock = f"{delay * 1000 // frame_rate(run.game)}ms" if delay else PAUSED
    run.setup = replace(run.setup, view=run.view, every=max(round(settings.every * _drawn(CADENCES, draw)), 1))


def change_assist(run: Episode, settings: Settings, draw: random.Random) -> None:
    wanted = draw.choice(settings.assists) if settings.assists else _drawn(ASSISTS, draw)
    run.assist = tuple(switch for switch in wanted if run.game.offers(assists.part_needed(switch)))


def _drawn(weights: Mapping[T, float], draw: random.Random) -> T:
    return draw.choices(list(weights), list(weights.values()))[0]
