"""`record`: play seeds and keep their replays."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from playlens.agents.hardware import Hardware
from playlens.agents.kinds import AgentLike, public_spec
from playlens.agents.spending import Spending
from playlens.episodes.clock import LIVE
from playlens.episodes.seeds import SeedsLike, parse_seeds
from playlens.episodes.setup import Setup, check_below_matters, check_speed_matters, make_setup
from playlens.errors import InputError
from playlens.experiments.replay_folder import RECORDED, as_begun, as_published, refuse_other_runs
from playlens.files import StrPath, absolute
from playlens.options import Given, with_options
from playlens.output.folder import OutputFolder, already_exists
from playlens.replays.paths import name_prefix
from playlens.replays.reader import read_replay
from playlens.replays.recording import Recording
from playlens.runner.runner import Runner
from playlens.runner.series import Series
from playlens.runner.worker import never_answered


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
    setup = make_setup(game, options, [agent])
    check_speed_matters(setup)
    check_below_matters(setup)
    return record_series(agent, setup, parse_seeds(seeds), out, force, options)


def record_series(
    agent: AgentLike, setup: Setup, seeds: Sequence[int], out: StrPath, force: bool, options: Given
) -> list[Recording]:
    hardware, folder = Hardware.parse(options), absolute(out)
    series = Series(agent, setup, seeds, name_prefix(setup, public_spec(agent)))
    home = OutputFolder(folder, RECORDED, force)
    (series,) = as_begun(home, [series])
    if not force and all(_is_finished(path, setup) for path in series.paths(folder)):
        raise already_exists(series.paths(folder)[0])
    with Runner([series], home, hardware, spending=Spending.parse(options)) as runner, home:
        refuse_other_runs(home, [series], runner)
        recordings = runner.play("Playing")[series].recordings
        home.publish()
    return as_published(home, recordings)


def _is_finished(path: Path, setup: Setup) -> bool:
    """A live episode in which the agent never answered has failed, and is played again."""
    if path.exists() and setup.clock == LIVE:
        with suppress(InputError):
            return not never_answered(read_replay(path))
    return path.exists()
