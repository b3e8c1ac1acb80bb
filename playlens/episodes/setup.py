"""The options that define an episode, apart from its agent and seed."""

import logging
from collections.abc import Iterable
from contextlib import closing
from dataclasses import dataclass

from playlens.agents.contract import AgentInfo
from playlens.agents.specs import AgentLike, parse_spec
from playlens.episodes.assists import Assist, parse_assist, part_needed
from playlens.episodes.clock import PAUSED, parse_clock
from playlens.errors import InputError, unknown
from playlens.games import catalog
from playlens.games.contract import Game
from playlens.protocol.controls import DROP, parse_controls

MAX_FRAMES = 200_000
MAX_EVERY = 600
DEFAULT_EVERY = 4

log = logging.getLogger("playlens")


@dataclass(frozen=True)
class Setup:
    game: str
    assist: Assist = ()
    control: tuple[str, ...] = ()
    clock: str = PAUSED
    every: int = DEFAULT_EVERY
    max_frames: int = MAX_FRAMES
    #: Record outcomes even where no assist needs them. The agent does not see them.
    judged: bool = False


def make_setup(
    game: str,
    agents: Iterable[AgentLike] = (),
    *,
    assist: str = "off",
    control: str | None = None,
    clock: str = PAUSED,
    every: int = DEFAULT_EVERY,
    frames: int | None = None,
) -> Setup:
    """A Setup from what a user typed, checked against the game and the agents before anything loads."""
    name, switches, controls = catalog.canonical(game), parse_assist(assist), parse_controls(control)
    clock = parse_clock(clock)
    check_range("--every", every, 1, MAX_EVERY)
    if frames is not None:
        check_range("--frames", frames, 1, MAX_FRAMES)
    if any(control.startswith(DROP) for control in controls):
        raise InputError("drop:KEY needs an object as the state, and a game's is text. Use it with serve or probe.")
    with closing(catalog.make_game(name)) as sample:
        for switch in switches:
            catalog.require(sample, name, part_needed(switch), f"the assist {switch}")
        for agent in agents:
            _check_agent(agent, sample)
        return Setup(name, switches, controls, clock, every, frames or sample.default_frames or MAX_FRAMES)


def check_range(flag: str, value: float, low: float, high: float) -> None:
    if not low <= value <= high:
        raise InputError(f"{flag} {value} is out of range. Use {low:,} to {high:,}.")


def warn_of_training_seeds(info: AgentInfo, game: str, seeds: Iterable[int]) -> None:
    if info.training_seeds and catalog.public_name(game) in info.trained_on:
        first, last = info.training_seeds
        if any(first <= seed <= last for seed in seeds):
            log.warning(
                f"{info.name} was trained on seeds {first}-{last}, so its scores there flatter it. "
                "Evaluate on seeds below 1000000."
            )


def _check_agent(agent: AgentLike, game: Game) -> None:
    if isinstance(agent, str):
        kind, target = parse_spec(agent)
        if kind == "constant" and target not in game.actions:
            raise unknown("action", target, game.actions)
