"""`record`: play seeds and keep their replays."""

from typing import Any

from playlens.agents.hardware import Hardware
from playlens.agents.kinds import AgentLike, public_spec
from playlens.agents.remote.allowance import Spending
from playlens.episodes.seeds import SeedsLike, parse_seeds
from playlens.episodes.setup import Setup, check_speed_matters, make_setup
from playlens.experiments.replay_folder import ReplayFolder
from playlens.experiments.runner import Runner
from playlens.experiments.series import Series
from playlens.files import StrPath, absolute, own_folder
from playlens.options import with_options
from playlens.replays.paths import name_prefix
from playlens.replays.recording import Recording


@with_options(Setup, Hardware, Spending)
def record(
    game: str,
    agent: AgentLike = "pocket",
    *,
    out: StrPath,
    seeds: SeedsLike = "0-9",
    force: bool = False,
    **options: Any,
) -> list[Recording]:
    """Write one replay of `game` for each seed into the folder `out`. Run again, it resumes."""
    setup, hardware, folder = make_setup(game, options, [agent]), Hardware.parse(options), absolute(out)
    check_speed_matters(setup)
    series = Series(agent, setup, parse_seeds(seeds), name_prefix(setup, public_spec(agent)))
    home = ReplayFolder(folder, [series], force)
    home.refuse_finished()
    with Runner([series], home.writing, hardware, spending=Spending.parse(options)) as runner, own_folder(folder):
        home.refuse_others(runner)
        recordings = runner.play("Playing")[series].recordings
        home.publish()
        home.tidy()
    return home.settled(recordings)
