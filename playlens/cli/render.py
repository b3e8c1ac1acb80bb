"""playlens render"""

from pathlib import Path
from typing import Annotated

from typer import Option

import playlens
from playlens.cli import options, output


def render(
    replays: options.Replays,
    out: Annotated[Path, Option(metavar="FILE", help="A video (.mp4, .webm, .gif) or a still (.png).")],
    frame: Annotated[int | None, Option(metavar="N", help="The frame for a still. By default, the middle one.")] = None,
    start: options.Start = 0,
    seconds: options.Seconds = None,
    size: options.Size = None,
    title: options.Title = None,
    names: options.Names = None,
    game: options.OwnGame = None,
    partial: options.Partial = False,
    force: options.Force = False,
    as_json: options.Json = False,
) -> None:
    """Draw replays side by side, as a video or a still."""
    with output.stdout_reserved():
        video = playlens.render(
            replays,
            out=out,
            start=start,
            seconds=seconds,
            size=size,
            title=title,
            names=names or (),
            frame=frame,
            game=game,
            partial=partial,
            force=force,
        )
    if as_json:
        output.print_json(vars(video) | {"path": str(video.path)})
    else:
        print(f"Wrote {output.short_path(video.path)}")
