"""`play`: open the window and seat the players."""

import threading
import time
from collections.abc import Sequence
from concurrent.futures import Future
from contextlib import ExitStack, closing

from playlens.agents.contract import HUMAN, Agent, AgentInfo
from playlens.agents.specs import LOCAL_MODELS, AgentLike, Hardware, agent_in_use, kind_of, load_agent, public_spec
from playlens.episodes.clock import LIVE
from playlens.episodes.lineup import Several, line_up
from playlens.episodes.seeds import SeedsLike, parse_seeds
from playlens.episodes.setup import DEFAULT_EVERY, MAX_FRAMES, make_setup, warn_of_training_seeds
from playlens.files import StrPath, absolute, check_folder
from playlens.games.catalog import blaming_users_game, canonical, make_game
from playlens.replays.rendering import check_panel_count
from playlens.replays.summary import Recording
from playlens.window.display import Display, open_display
from playlens.window.frame import waiting_picture
from playlens.window.race import Seat
from playlens.window.session import Session


def play(
    game: str,
    agents: Several[AgentLike] = (),
    assists: Several[str] = (),
    *,
    out: StrPath = "replays",
    seeds: SeedsLike = 0,
    control: str | None = None,
    clock: str = LIVE,
    every: int = DEFAULT_EVERY,
    frames: int | None = None,
    device: str | None = None,
    dtype: str | None = None,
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
    frames = MAX_FRAMES if frames is None else frames
    setups = [
        # A person's keys count on every frame.
        make_setup(game, assist=assist, clock=LIVE, every=1, frames=frames)
        if _is_human(agent)
        else make_setup(game, [agent], assist=assist, control=control, clock=clock, every=every, frames=frames)
        for agent, assist in lineup
    ]
    seed_list, folder = parse_seeds(seeds), absolute(out)
    Hardware.parse(device, dtype)
    check_folder(folder)
    with open_display(f"playlens: {game}", instead="compare") as display, ExitStack() as stack:
        players = _load(display, [agent for agent, _ in lineup], device, dtype)
        if display.closed:
            return []
        for player in {id(player): player for player in players if player}.values():
            stack.enter_context(agent_in_use(player))
            warn_of_training_seeds(player.info, game, seed_list)
        stack.enter_context(blaming_users_game(game))
        seats = [
            Seat(
                player, setup, *(stack.enter_context(closing(make_game(game, drawn=drawn))) for drawn in (False, True))
            )
            for player, setup in zip(players, setups, strict=True)
        ]
        folder.mkdir(exist_ok=True)
        session = Session(display, seats, seed_list, folder)
        session.run()
        return session.recordings


def _is_human(agent: AgentLike) -> bool:
    return isinstance(agent, str) and agent.strip().lower() == HUMAN.spec


def _load(display: Display, agents: Sequence[AgentLike], device: str | None, dtype: str | None) -> list[Agent | None]:
    """Load on another thread while the window shows that. Lanes share a local model, and nothing else."""
    players: list[Agent | None] = []
    for index, agent in enumerate(agents):
        if _is_human(agent):
            players.append(None)
        elif agent in agents[:index] and kind_of(agent) in LOCAL_MODELS:
            players.append(players[agents.index(agent)])
        else:
            loading, started = _in_background(agent, device, dtype), time.monotonic()
            message = f"Loading {AgentInfo(public_spec(agent)).name}"
            while not loading.done():
                display.poll()
                if display.closed:
                    return []
                display.show(waiting_picture(display.size, message, time.monotonic() - started))
                time.sleep(0.05)
            players.append(loading.result())
    return players


def _in_background(agent: AgentLike, device: str | None, dtype: str | None) -> Future[Agent]:
    future: Future[Agent] = Future()

    def work() -> None:
        try:
            future.set_result(load_agent(agent, device=device, dtype=dtype))
        except BaseException as error:
            future.set_exception(error)

    threading.Thread(target=work, daemon=True, name="playlens-loading").start()
    return future
