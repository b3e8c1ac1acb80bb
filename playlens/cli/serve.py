"""playlens serve"""

from pathlib import Path
from typing import Annotated, Any

from typer import Option

import playlens
from playlens.agents.hardware import Hardware
from playlens.cli import options


@options.with_flags(Hardware)
def serve(
    agent: options.Agent = "pocket",
    control: Annotated[
        str | None,
        Option(
            "--control", metavar="CONTROL", help="Distort each request: blind, bare, reversed, swapped or drop:KEY."
        ),
    ] = None,
    log: Annotated[Path | None, Option(metavar="FILE", help="Append each request and answer to this file.")] = None,
    port: Annotated[int, Option(metavar="N", help="0 picks a free one.")] = 8000,
    host: Annotated[
        str, Option(metavar="ADDRESS", help="The server has no authentication: expose it with care.")
    ] = "127.0.0.1",
    seed: Annotated[int, Option(metavar="N", help="Seeds the answers of random, and the breaking of ties.")] = 0,
    **flags: Any,
) -> None:
    """Put any agent at /v1/systemone. In front of a URL, it records someone else's demo."""
    playlens.serve(agent, control=control, log=log, port=port, host=host, seed=seed, **flags)
