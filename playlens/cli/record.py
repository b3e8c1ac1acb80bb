"""playlens record"""

from typing import Any

import playlens
from playlens.agents.hardware import Hardware
from playlens.agents.remote.allowance import Spending
from playlens.cli import options, output
from playlens.episodes.setup import Setup


@options.with_flags(Setup, Hardware, Spending)
def record(
    game: options.Game,
    out: options.Folder,
    agent: options.Agent = "pocket",
    seeds: options.Seeds = "0-9",
    force: options.Force = False,
    as_json: options.Json = False,
    **flags: Any,
) -> None:
    """Play seeds and keep one replay for each."""
    with output.stdout_reserved():
        recordings = playlens.record(game, agent, out=out, seeds=seeds, force=force, **flags)
    output.print_recordings(recordings, as_json)
