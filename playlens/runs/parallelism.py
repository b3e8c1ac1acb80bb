"""Where the runner plays: in this process, in local ones, or on Ray."""

from dataclasses import dataclass
from typing import Annotated

from playlens.options import Given, Option, parse_options

LOCAL_RAY = "local"
# Windows allows no more.
MAX_WORKERS = 61


@dataclass(frozen=True)
class Parallelism:
    workers: Annotated[int | None, Option("N", "Play in this many local processes.", int, within=(1, MAX_WORKERS))] = (
        None
    )
    ray: Annotated[
        str | None,
        Option(
            "[ADDRESS]",
            "Play on a local Ray, or on the cluster at HOST:PORT, of which this machine must be a node.",
            parse=lambda address: LOCAL_RAY if address is True else address or None,
        ),
    ] = None

    @classmethod
    def parse(cls, given: Given) -> "Parallelism":
        return cls(**parse_options(cls, given))
