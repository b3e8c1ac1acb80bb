"""playlens render"""

from pathlib import Path
from typing import Annotated, Any

from typer import Option

import playlens
from playlens.cli import options, output
from playlens.video.clip import Clip


@options.with_flags(Clip)
def render(
    replays: options.Replays,
    out: Annotated[
        Path, Option(metavar="FILE", help="A video (.mp4, .webm, .gif), a page to share (.html) or a still (.png).")
    ],
    speed: Annotated[float, Option(metavar="X", help="Show the game this many times as fast, and say so.")] = 1,
    game: options.OwnGame = None,
    view: options.OwnViews = None,
    partial: options.Partial = False,
    force: options.Force = False,
    as_json: options.Json = False,
    **flags: Any,
) -> None:
    """Draw replays side by side, as a video, a page or a still."""
    with output.stdout_reserved():
        video = playlens.render(
            replays, out=out, speed=speed, game=game, view=view or (), partial=partial, force=force, **flags
        )
    if as_json:
        output.print_json(vars(video) | {"path": str(video.path)})
    else:
        print(f"Wrote {output.short_path(video.path)}")
