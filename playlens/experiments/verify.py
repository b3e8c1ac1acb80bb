"""`verify`: check replays."""

import os
from contextlib import ExitStack, closing
from typing import Any

from playlens import progress
from playlens.agents.bundled import as_recorded
from playlens.agents.hardware import Hardware
from playlens.agents.kinds import AgentLike, place_of
from playlens.agents.loading import agent_in_use
from playlens.files import absolute
from playlens.games.own import blaming_users_game
from playlens.games.pool import GamePool
from playlens.games.registry import Version
from playlens.options import Several, with_options
from playlens.output.folder import (
    STAGING,
)
from playlens.replays.games import Allowed, game_name_for, setup_for
from playlens.replays.paths import PathsLike, find_replays
from playlens.replays.reader import open_replay
from playlens.replays.verifier import Verification, verify_replay


@with_options(Hardware)
def verify(
    replays: PathsLike,
    *,
    agent: AgentLike | None = None,
    game: str | None = None,
    view: Several[str] = (),
    partial: bool = False,
    **options: Any,
) -> list[Verification]:
    """Check that replays are consistent. With `agent`, also that it gives the recorded answers.

    A bench's folder gives one more result, for its table.
    """
    hardware = Hardware.parse(options)
    if agent is not None:
        place_of(agent)
    given = [replays] if isinstance(replays, str | os.PathLike) else list(replays)
    files = [open_replay(path, partial) for path in find_replays(given, partial)]
    names = [game_name_for(file, game) for file in files]
    setups = [setup_for(file, Allowed(game, view)) for file in files]
    results = []
    with ExitStack() as stack:
        sources = [as_recorded(agent, file.header.agent.revision) for file in files]
        # A user's object need not be hashable.
        keys = [source if isinstance(source, str) else "" for source in sources]
        loaded = {
            key: stack.enter_context(agent_in_use(source, hardware))
            for key, source in dict(zip(keys, sources, strict=True)).items()
            if source is not None
        }
        task = stack.enter_context(progress.track("Verifying", len(files)))
        pools: dict[tuple[str, Version], GamePool] = {}
        for file, name, setup, who in zip(files, names, setups, keys, strict=True):
            key = (name, file.header.version)
            if key not in pools:
                pools[key] = stack.enter_context(closing(GamePool(*key)))
            with blaming_users_game(name):
                results.append(verify_replay(file, setup, pools[key], loaded.get(who)))
            task.advance()
    benches = [path.parent for name in given for path in sorted(absolute(name).rglob("bench.json"))]
    if benches := [home for home in dict.fromkeys(benches) if home.name != STAGING and (home / "replays").is_dir()]:
        from playlens.experiments.bench.check import check_table

        results += [check_table(home, {file.path for file in files}, game) for home in benches]
    return results
