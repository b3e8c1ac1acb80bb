"""`train`: check what was asked, then start or resume the run."""

import hashlib
import os
import shutil
from collections.abc import Iterable
from contextlib import ExitStack
from pathlib import Path

from playlens.agents.contract import TRAINING_RECORD
from playlens.agents.specs import AgentLike, Hardware, agent_in_use, public_spec
from playlens.episodes.assists import parse_assist
from playlens.episodes.setup import DEFAULT_EVERY, check_range, make_setup
from playlens.errors import InputError
from playlens.files import StrPath, absolute, check_folder, own_folder, write_json
from playlens.protocol.saved import Columns
from playlens.replays.reader import PathsLike, find_replays, is_replay, read_replay
from playlens.resuming import check_same_settings, stored_settings
from playlens.training.from_files import read_examples
from playlens.training.result import Training, read_training
from playlens.training.settings import MAX_ROUNDS, MAX_RUN_SEED, Settings

WORK = ".playlens-unfinished"
# Steps, batch and rounds, for a model trained whole and for an adapter.
WHOLE, ADAPTER = (2000, 64, 4), (300, 32, 2)
LEAST_STATES = 10


def train(
    games: str | Iterable[str] = (),
    *,
    out: StrPath,
    data: PathsLike = (),
    base: str | None = None,
    teacher: AgentLike | None = None,
    assist: str | Iterable[str] = (),
    every: int = DEFAULT_EVERY,
    steps: int | None = None,
    batch: int | None = None,
    rounds: int | None = None,
    seed: int = 0,
    question: StrPath | None = None,
    text: str | None = None,
    label: str | None = None,
    game: str | None = None,
    partial: bool = False,
    device: str | None = None,
    force: bool = False,
) -> Training:
    """Train a decider on games, on files, or on both, into the folder `out`. Run again, it resumes."""
    names = [games] if isinstance(games, str) else list(games)
    wanted = [assist] if isinstance(assist, str) else list(assist)
    helps = tuple(map(parse_assist, wanted))
    if other := {switch for switches in helps for switch in switches} - {"hints", "rules", "outcomes"}:
        raise InputError(f"{min(other)} adds no text, so it cannot be trained with. Use hints, rules or outcomes.")
    needed = "+".join([*wanted, "autopilot"])
    names = list(dict.fromkeys(make_setup(name, assist=needed, every=every).game for name in names))
    data = [data] if isinstance(data, str | os.PathLike) else list(data)
    if not names and not data:
        raise InputError("there is nothing to train on. Name a game, or give --data FILE.")
    usual_steps, usual_batch, usual_rounds = ADAPTER if base and base != "pocket" else WHOLE
    steps, batch = usual_steps if steps is None else steps, usual_batch if batch is None else batch
    rounds = min(usual_rounds if names else 1, max(steps // 100, 1)) if rounds is None else rounds
    check_range("--steps", steps, 1, 10_000_000)
    check_range("--batch", batch, 1, 4096)
    check_range("--rounds", rounds, 1, min(MAX_ROUNDS, steps))
    check_range("--seed", seed, 0, MAX_RUN_SEED)
    hardware, folder = Hardware.parse(device, None), absolute(out)
    check_folder(folder)

    paths = find_replays(data, partial) if data else []
    columns = Columns(absolute(question) if question else None, text, label)
    examples = [example for path in paths for example in read_examples(path, columns, helps, game, partial)]
    if paths and len({repr(example.state) for example in examples}) < LEAST_STATES:
        raise InputError(f"the data has fewer than {LEAST_STATES} different states, too few to hold any out. Add more.")
    digest = hashlib.sha256("".join(example.model_dump_json() for example in examples).encode()).hexdigest()
    settings = Settings(
        games=tuple(names),
        data=tuple(path.name for path in paths),
        data_hash=digest[:16] if paths else None,
        replayed_games=tuple(
            dict.fromkeys(read_replay(path, partial).header.game for path in paths if is_replay(path))
        ),
        base=base,
        teacher=None if teacher is None else public_spec(teacher),
        assists=helps,
        every=every,
        steps=steps,
        batch=batch,
        rounds=rounds,
        seed=seed,
    )
    with own_folder(folder), ExitStack() as stack:
        if finished := _prepare(folder, settings, force):
            return finished
        from playlens.agents.local.devices import resolve
        from playlens.training import loop

        place = resolve(hardware, "float32")[0]
        loaded = None if teacher is None else stack.enter_context(agent_in_use(teacher, device))
        training = loop.run(settings, examples, loaded, place, folder, folder / WORK)
        shutil.rmtree(folder / WORK)
        return training


def _prepare(folder: Path, settings: Settings, force: bool) -> Training | None:
    """Make `folder` ready for this run. Returns the result if that run is already finished."""
    work, shared = folder / WORK, settings.shareable()
    started = work / "settings.json"
    if settings.base and absolute(settings.base.removeprefix("decider:")) == folder:
        raise InputError("--out is the folder of --base, which would be overwritten. Choose another --out.")
    if force:
        shutil.rmtree(work, ignore_errors=True)
    elif (earlier := stored_settings(started)) is not None:
        # A run that failed before its first step, on a mistyped --base say, holds nothing worth refusing for.
        if (work / "snapshot.pt").exists() or earlier == shared:
            check_same_settings(folder, earlier, shared)
        else:
            shutil.rmtree(work)
    elif (folder / TRAINING_RECORD).exists():
        finished = read_training(folder)
        check_same_settings(folder, finished.settings, shared)
        return finished
    elif any(not item.name.startswith(".") for item in folder.iterdir()):
        raise InputError(f"{folder} is not empty. Choose another --out, or add --force to write into it.")
    work.mkdir(exist_ok=True)
    write_json(started, shared)
    return None
