"""Who plays beside whom."""

from collections.abc import Sequence
from typing import NamedTuple

from playlens.agents.functions import PLACES
from playlens.agents.kinds import AgentLike
from playlens.episodes.assists import ON, rows_of
from playlens.games.contract import Game
from playlens.options import Several, as_list
from playlens.views.view import PROSE


def full_help(game: Game) -> str | None:
    """Return `on`, or as much of it as this game offers."""
    return "+".join(assist.name for assist in rows_of(ON) if game.offers(assist.needs)) or None


def baselines_of(game: Game) -> list[str]:
    """Return the agents whose best stands for chance. Where the legal moves change, so does what a place holds."""
    constants = [*game.actions, *PLACES] if game.turn_based else game.actions
    return ["random", *(f"constant:{name}" for name in constants)]


class Player(NamedTuple):
    agent: AgentLike
    assist: str
    view: str


def line_up(
    game: Game,
    agents: Several[AgentLike],
    assists: Several[str],
    views: Several[str],
    usual: Sequence[str],
    both_ways: bool,
) -> list[Player]:
    """Pair each agent with each assist and view. With `both_ways`, and nothing else to compare, off plays beside on."""
    players: list[AgentLike] = as_list(agents)
    helps: list[str] = as_list(assists)
    view_names: list[str] = as_list(views) or [PROSE]
    alone = len(players) <= 1 and len(view_names) == 1
    players = players or list(usual[:1] if helps or len(view_names) > 1 else usual)
    if not helps:
        helps = ["off", *filter(None, [full_help(game)])] if both_ways and alone else ["off"]
    return [Player(player, assist, view) for player in players for view in view_names for assist in helps]
