"""playlens watch"""

from pathlib import Path
from typing import Annotated

from typer import Option

import playlens
from playlens.cli import options


def watch(
    replays: options.Replays,
    out: Annotated[Path, Option(metavar="DIR", help="Where stills are saved.")] = Path(),
    game: options.OwnGame = None,
    view: options.OwnViews = None,
    partial: options.Partial = False,
) -> None:
    """Step through replays in a window. Press ? there for the keys."""
    playlens.watch(replays, out=out, game=game, view=view or (), partial=partial)
