"""playlens play"""

from pathlib import Path

import playlens
from playlens.cli import options, output


def play(
    game: options.Game,
    agents: options.Agents = None,
    assists: options.Assists = None,
    control: options.Control = None,
    clock: options.Clock = "live",
    every: options.Every = 4,
    frames: options.Frames = None,
    seeds: options.Seeds = "0",
    out: options.Folder = Path("replays"),
    device: options.Device = None,
    dtype: options.Dtype = None,
    as_json: options.Json = False,
) -> None:
    """Play live in a window. Press ? there for the keys; --agent human gives you a lane."""
    with output.stdout_reserved():
        recordings = playlens.play(
            game,
            agents or (),
            assists or (),
            out=out,
            seeds=seeds,
            control=control,
            clock=clock,
            every=every,
            frames=frames,
            device=device,
            dtype=dtype,
        )
    output.print_recordings(recordings, as_json)
