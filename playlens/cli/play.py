"""playlens play"""

from pathlib import Path
from typing import Any

import playlens
from playlens.agents.hardware import Hardware
from playlens.cli import options, output
from playlens.episodes.setup import Setup


@options.with_flags(Setup, Hardware, without=("assist", "view"), defaults={"clock": "live"})
def play(
    game: options.Game,
    agents: options.Agents = None,
    assists: options.Assists = None,
    view: options.Views = None,
    seeds: options.Seeds = "0",
    out: options.Folder = Path("replays"),
    as_json: options.Json = False,
    **flags: Any,
) -> None:
    """Play live in a window. Press ? there for the keys; --agent human gives you a lane."""
    with output.stdout_reserved():
        recordings = playlens.play(game, agents or (), assists or (), out=out, view=view or (), seeds=seeds, **flags)
    output.print_recordings(recordings, as_json)
