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
    out: Annotated[Path, Option(metavar="FILE", help="A video (.mp4, .webm, .gif) or a still (.png).")],
    game: options.OwnGame = None,
    view: options.OwnViews = None,
    partial: options.Partial = False,
    force: options.Force = False,
    as_json: options.Json = False,
    **flags: Any,
) -> None:
    """Draw replays side by side, as a video or a still."""
    with output.stdout_reserved():
        video = playlens.render(replays, out=out, game=game, view=view or (), partial=partial, force=force, **flags)
    if as_json:
        output.print_json(vars(video) | {"path": str(video.path)})
    else:
        print(f"Wrote {output.short_path(video.path)}")
