"""`play`: open the window and seat the players."""

import time
from collections.abc import Sequence
from concurrent.futures import wait
from contextlib import ExitStack, closing
from functools import partial
from typing import Any

from playlens.agents.contract import HUMAN, Agent, AgentInfo
from playlens.agents.hardware import Hardware
from playlens.agents.kinds import AgentLike, place_of, public_spec
from playlens.agents.loading import agent_in_use, load_on
from playlens.episodes.clock import LIVE
from playlens.episodes.lineup import line_up
from playlens.episodes.seeds import SeedsLike, parse_seeds, warn_of_training_seeds
from playlens.episodes.setup import MAX_FRAMES, Setup, make_setup
from playlens.files import StrPath, absolute, check_folder
from playlens.games.own import blaming_users_game
from playlens.games.pool import GamePool
from playlens.games.registry import canonical, make_game, public_name, title_of
from playlens.options import Several, with_options
from playlens.replays.recording import Recording, check_answered
from playlens.video.clip import check_panel_count
from playlens.window.background import in_background
from playlens.window.display import Display, open_display
from playlens.window.frame import waiting_picture
from playlens.window.race import Seat
from playlens.window.session import Session

LOADING = {
    "local": "Starting torch and reading the weights. A model from the Hub downloads the first time.",
    "remote": "Reaching its server, which may have to load the model.",
    "python": "Running your module.",
    "baseline": "",
}


@with_options(Setup, Hardware, without=("assist",), defaults={"clock": LIVE})
def play(
    game: str,
    agents: Several[AgentLike] = (),
    assists: Several[str] = (),
    *,
    out: StrPath = "replays",
    seeds: SeedsLike = 0,
    **options: Any,
) -> list[Recording]:
    """Play in a window until it is closed: one lane per agent and assist. Every run is saved in `out`."""
    game = canonical(game)
    with closing(make_game(game)) as sample:
        lineup = line_up(sample, agents, assists, ["pocket"], both_ways=False)
    if not all(_is_human(agent) for agent, _ in lineup):
        # Beside models a person has one lane, and --assist is not meant for it.
        lineup = [(HUMAN.spec, "off")] * any(_is_human(a) for a, _ in lineup) + [
            (a, s) for a, s in lineup if not _is_human(a)
        ]
    check_panel_count(len(lineup))
    options["frames"] = MAX_FRAMES if options["frames"] is None else options["frames"]
    # A person's keys count on every frame.
    by_hand = {"clock": LIVE, "every": 1, "frames": options["frames"], "speed": options["speed"]}
    setups = [
        make_setup(game, by_hand | {"assist": assist})
        if _is_human(agent)
        else make_setup(game, options | {"assist": assist}, [agent])
        for agent, assist in lineup
    ]
    seed_list, folder = parse_seeds(seeds), absolute(out)
    hardware = Hardware.parse(options)
    check_folder(folder)
    with open_display(f"playlens: {game}", instead="compare") as display, ExitStack() as stack:
        players = _load(display, [agent for agent, _ in lineup], hardware)
        if display.closed:
            return []
        for player in {id(player): player for player in players if player}.values():
            stack.enter_context(agent_in_use(player, hardware))
            warn_of_training_seeds(player.info, game, seed_list)
        display.show(waiting_picture(display.size, f"Starting {title_of(public_name(game))}", "", 0))
        stack.enter_context(blaming_users_game(game))
        seats = [
            Seat(player, setup, stack.enter_context(closing(GamePool(game))))
            for player, setup in zip(players, setups, strict=True)
        ]
        folder.mkdir(exist_ok=True)
        session = Session(display, seats, seed_list, folder)
        session.run()
    for seat in seats:
        if seat.agent:
            check_answered(seat.agent.info.spec, seat.recordings)
    return session.recordings


def _is_human(agent: AgentLike) -> bool:
    return isinstance(agent, str) and agent.strip().lower() == HUMAN.spec


def _load(display: Display, agents: Sequence[AgentLike], hardware: Hardware) -> list[Agent | None]:
    """Load on another thread while the window shows that. Lanes share a local model, and nothing else."""
    players: list[Agent | None] = []
    for index, agent in enumerate(agents):
        if _is_human(agent):
            players.append(None)
        elif agent in agents[:index] and place_of(agent) == "local":
            players.append(players[agents.index(agent)])
        else:
            name, loading, started = AgentInfo(public_spec(agent)).name, None, time.monotonic()
            while not (loading and loading.done()):
                display.poll()
                if display.closed:
                    return []
                seconds = time.monotonic() - started
                display.show(waiting_picture(display.size, f"Loading {name}", LOADING[place_of(agent)], seconds))
                # Only after the first picture, since importing torch can hold the interpreter for a while.
                loading = loading or in_background(partial(load_on, hardware, agent))
                wait([loading], 0.05)
            players.append(loading.result())
    return players
