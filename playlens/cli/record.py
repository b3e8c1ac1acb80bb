"""playlens record"""

import playlens
from playlens.cli import options, output


def record(
    game: options.Game,
    out: options.Folder,
    agent: options.Agent = "pocket",
    assist: options.Assist = "off",
    control: options.Control = None,
    clock: options.Clock = "paused",
    every: options.Every = 4,
    frames: options.Frames = None,
    seeds: options.Seeds = "0-9",
    device: options.Device = None,
    dtype: options.Dtype = None,
    force: options.Force = False,
    as_json: options.Json = False,
) -> None:
    """Play seeds and keep one replay for each."""
    with output.stdout_reserved():
        recordings = playlens.record(
            game,
            agent,
            out=out,
            seeds=seeds,
            assist=assist,
            control=control,
            clock=clock,
            every=every,
            frames=frames,
            device=device,
            dtype=dtype,
            force=force,
        )
    output.print_recordings(recordings, as_json)
