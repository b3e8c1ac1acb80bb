"""Who plays beside whom."""

from collections.abc import Sequence

from playlens.agents.kinds import AgentLike
from playlens.episodes.assists import ON, part_needed
from playlens.games.contract import Game
from playlens.options import Several, as_list


def full_help(game: Game) -> str | None:
    """`on`, or as much of it as this game offers."""
    return "+".join(switch for switch in ON if game.offers(part_needed(switch))) or None


def line_up(
    game: Game, agents: Several[AgentLike], assists: Several[str], usual: Sequence[str], both_ways: bool
) -> list[tuple[AgentLike, str]]:
    """Each agent with each assist. With `both_ways` and no assist named, fewer than two agents play off beside on."""
    players: list[AgentLike] = as_list(agents)
    helps: list[str] = as_list(assists)
    if not players:
        players = [usual[0]] if helps else list(usual)
        alone = True
    else:
        alone = len(players) == 1
    if not helps:
        helps = ["off", *filter(None, [full_help(game)])] if both_ways and alone else ["off"]
    return [(player, assist) for player in players for assist in helps]
