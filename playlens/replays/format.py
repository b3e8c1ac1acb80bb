"""The first and last lines of a replay, and the limits on the whole."""

from functools import cache
from importlib import metadata
from typing import Annotated

from pydantic import AfterValidator, BaseModel, ConfigDict, Field

from playlens.agents.contract import AgentInfo
from playlens.episodes.assists import parse_assist
from playlens.episodes.clock import parse_clock
from playlens.episodes.decision import Frame
from playlens.episodes.episode import Episode
from playlens.episodes.seeds import MAX_SEED
from playlens.episodes.setup import MAX_EVERY, MAX_FRAMES
from playlens.games.catalog import public_name
from playlens.games.run import End
from playlens.protocol.controls import parse_controls

FORMAT_VERSION = 1
SUFFIX = ".jsonl.gz"

Short = Annotated[str, Field(max_length=1000)]


class Header(BaseModel):
    model_config = ConfigDict(frozen=True)

    playlens: Annotated[int, Field(ge=1)]
    game: Short
    game_version: int
    text_version: int
    game_hash: Short | None = None
    seed: Annotated[int, Field(ge=0, le=MAX_SEED)]
    agent: AgentInfo
    assist: Annotated[tuple[str, ...], AfterValidator(parse_assist)]
    control: Annotated[tuple[str, ...], AfterValidator(parse_controls)]
    clock: Annotated[str, AfterValidator(parse_clock)]
    every: Annotated[int, Field(ge=1, le=MAX_EVERY)]
    max_frames: Annotated[int, Field(ge=1, le=MAX_FRAMES)]
    versions: dict[Short, Short] = {}


class Result(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False)

    end: End
    frames: Frame
    score: Annotated[int, Field(ge=-(10**18), le=10**18)] | float


def header_of(episode: Episode, agent: AgentInfo) -> Header:
    game, setup = episode.game, episode.setup
    packages = ["playlens"]
    packages += ["vizdoom"] * setup.game.startswith("doom") + ["torch", "transformers"] * bool(agent.device)
    return Header(
        playlens=FORMAT_VERSION,
        game=public_name(setup.game),
        game_version=game.game_version,
        text_version=game.text_version,
        game_hash=game.game_hash,
        seed=episode.seed,
        agent=agent,
        assist=setup.assist,
        control=setup.control,
        clock=setup.clock,
        every=setup.every,
        max_frames=setup.max_frames,
        versions={package: installed_version(package) for package in packages},
    )


@cache
def installed_version(package: str) -> str:
    try:
        return metadata.version(package)
    except metadata.PackageNotFoundError:
        return "unknown"
