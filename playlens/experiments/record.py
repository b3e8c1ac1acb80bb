"""`record`: play seeds and keep their replays."""

from typing import Any

from playlens.agents.hardware import Hardware
from playlens.agents.kinds import AgentLike, public_spec
from playlens.episodes.seeds import SeedsLike, parse_seeds
from playlens.episodes.setup import Setup, check_speed_matters, make_setup
from playlens.experiments.runner import Runner
from playlens.experiments.series import Series
from playlens.files import StrPath, absolute, check_folder, own_folder, refuse_existing
from playlens.options import with_options
from playlens.replays.paths import name_prefix
from playlens.replays.recording import Recording


@with_options(Setup, Hardware)
def record(
    game: str,
    agent: AgentLike = "pocket",
    *,
    out: StrPath,
    seeds: SeedsLike = "0-9",
    force: bool = False,
    **options: Any,
) -> list[Recording]:
    """Play `game` once for each seed, and write one replay each into the folder `out`."""
    setup, hardware, folder = make_setup(game, options, [agent]), Hardware.parse(options), absolute(out)
    check_speed_matters(setup)
    series = Series(agent, setup, parse_seeds(seeds), name_prefix(setup, public_spec(agent)))
    check_folder(folder)
    refuse_existing(series.paths(folder), force)
    with Runner([series], folder, hardware) as runner, own_folder(folder):
        refuse_existing(series.paths(folder), force)
        return runner.play("Playing")[series].recordings
