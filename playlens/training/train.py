"""`train`: check what was asked, then start or resume the run."""

import hashlib
import os
from collections.abc import Iterable
from contextlib import ExitStack
from dataclasses import replace
from typing import Any

from playlens.agents.bundled import find_pocket, read_as_recorded
from playlens.agents.contract import TRAINING_RECORD
from playlens.agents.hardware import Hardware
from playlens.agents.kinds import AgentLike, public_spec
from playlens.agents.loading import agent_in_use
from playlens.agents.prompting import is_language_model, parse_read
from playlens.datasets.saved_requests import Columns
from playlens.episodes.assists import ASSISTS, AUTOPILOT, parse_assist
from playlens.episodes.setup import DEFAULT_EVERY, Setup, make_setup
from playlens.errors import InputError, check_range
from playlens.files import StrPath, absolute
from playlens.games.registry import canonical, public_name
from playlens.options import Several, as_list, parse_options, with_options
from playlens.output.folder import OutputFolder, check_same_settings
from playlens.output.manifest import FolderKind
from playlens.output.released import training_in
from playlens.replays.paths import PathsLike, find_replays
from playlens.replays.reader import is_replay, open_replay
from playlens.training.from_files import examples_from_replay, examples_from_requests
from playlens.training.result import Training, read_training
from playlens.training.settings import MAX_ROUNDS, MAX_RUN_SEED, RECIPE, RESUMED_RECIPE, SNAPSHOT, UNSTATED, Settings
from playlens.training.trial import play_trials
from playlens.views.view import PROSE, parse_view, view_of
from playlens.views.words import Words

#: Holds the examples and the snapshot until the checkpoint is whole.
WORK = ".playlens-unfinished/"
CHECKPOINT = FolderKind("train", "strands_decider_config.json", training_in)
# Steps, batch and rounds, for a model trained whole and for an adapter.
WHOLE, ADAPTER = (2000, 64, 4), (300, 32, 2)
LEAST_STATES = 10
#: A run that began without this among its settings read its teacher by number.
TEACHER_READ = "teacher read"


@with_options(Setup, Hardware, without=("assist", "below", "view", "control", "clock", "speed", "frames", "dtype"))
def train(
    games: str | Iterable[str] = (),
    *,
    out: StrPath,
    data: PathsLike = (),
    base: str | None = None,
    teacher: AgentLike | None = None,
    assist: str | Iterable[str] = (),
    view: Several[str] = (),
    focus: Several[str] = (),
    steps: int | None = None,
    batch: int | None = None,
    rounds: int | None = None,
    seed: int = 0,
    question: StrPath | None = None,
    text: str | None = None,
    label: str | None = None,
    options: str | None = None,
    encoding: str | None = None,
    game: str | None = None,
    partial: bool = False,
    force: bool = False,
    **keywords: Any,
) -> Training:
    """Train a decider on games, on files, or on both, into the folder `out`. Run again, it resumes."""
    names = [games] if isinstance(games, str) else list(games)
    wanted = [assist] if isinstance(assist, str) else list(assist)
    helps = tuple(map(parse_assist, wanted))
    *others, last = with_text = [assist.name for assist in ASSISTS.values() if assist.adds_text]
    if textless := {name for names in helps for name in names}.difference(with_text):
        raise InputError(
            f"{min(textless)} adds no text, so it cannot be trained with. Use {', '.join(others)} or {last}."
        )
    needed = "+".join([*wanted, AUTOPILOT.name])
    views = tuple(map(parse_view, as_list(view)))
    if any(view_of(one).picture for one in views):
        raise InputError("the trainer reads text only, so it cannot learn from pictures. Choose a text view.")
    given = parse_options(Setup, keywords)
    words = Words(given.get("goal"), given.get("option", ()))
    setups = [
        make_setup(name, keywords | {"assist": needed, "view": one}) for name in names for one in views or [PROSE]
    ]
    names = list(dict.fromkeys(setup.game for setup in setups))
    focused = tuple(dict.fromkeys(map(canonical, as_list(focus))))
    if strangers := [name for name in focused if name not in names]:
        raise InputError(f"--focus {public_name(strangers[0])} is not among the games to train on. Name it there too.")
    data = [data] if isinstance(data, str | os.PathLike) else list(data)
    if not names and not data:
        raise InputError("there is nothing to train on. Name a game, or give --data FILE.")
    usual_steps, usual_batch, usual_rounds = ADAPTER if base and not find_pocket(base) else WHOLE
    steps, batch = usual_steps if steps is None else steps, usual_batch if batch is None else batch
    rounds = min(usual_rounds if names else 1, max(steps // 100, 1)) if rounds is None else rounds
    check_range("--steps", steps, 1, 10_000_000)
    check_range("--batch", batch, 1, 4096)
    check_range("--rounds", rounds, 1, min(MAX_ROUNDS, steps))
    check_range("--seed", seed, 0, MAX_RUN_SEED)
    hardware, folder = Hardware.parse(keywords), absolute(out)
    home = OutputFolder(folder, CHECKPOINT, force)

    paths = find_replays(data, partial) if data else []
    columns = Columns.given(question, text, label, options)
    replays = {path: open_replay(path, partial) for path in paths if is_replay(path)}
    examples = []
    for path in paths:
        examples += (
            examples_from_replay(replays[path], helps, game, views, keywords["history"], words)
            if path in replays
            else examples_from_requests(path, columns, encoding)
        )
    if paths and len({repr(example.state) for example in examples}) < LEAST_STATES:
        raise InputError(f"the data has fewer than {LEAST_STATES} different states, too few to hold any out. Add more.")
    written = (
        example.model_dump_json(include={"source", "state", "question", "label", "teacher"}) for example in examples
    )
    digest = hashlib.sha256("".join(written).encode()).hexdigest()
    settings = Settings(
        games=tuple(names),
        data=tuple(path.name for path in paths),
        data_hash=digest[:16] if paths else None,
        replayed_games=tuple(dict.fromkeys(replay.header.game for replay in replays.values())),
        base=base,
        teacher=None if teacher is None else public_spec(teacher),
        assists=helps,
        every=max(setup.every for setup in setups) if setups else keywords["every"] or DEFAULT_EVERY,
        views=views,
        history=keywords["history"],
        steps=steps,
        batch=batch,
        rounds=rounds,
        seed=seed,
        words=words,
        focus=focused,
    )
    with home, ExitStack() as stack:
        if (
            (home.begun or {}).get("recipe") == RESUMED_RECIPE
            and (home.writing / WORK / SNAPSHOT).exists()
            and not force
        ):
            settings = replace(settings, recipe=RESUMED_RECIPE)
        if not (training := _prepare(home, settings)):
            from playlens.agents.local.devices import resolve
            from playlens.training import loop

            place = resolve(hardware, "float32")[0]
            teacher = read_as_recorded(settings.as_begun(teacher), (home.begun or {}).get(TEACHER_READ))
            loaded = None if teacher is None else stack.enter_context(agent_in_use(teacher, hardware))
            training = loop.run(settings, examples, loaded, place, home, home.writing / WORK)
            home.publish()
    return replace(training, trials=play_trials(training, settings, hardware))


def _prepare(out: OutputFolder, settings: Settings) -> Training | None:
    """Make the folder ready for this run. Return the result if that run is already finished."""
    folder, work, shared = out.path, out.writing / WORK, settings.shareable()
    if settings.base and absolute(settings.base.removeprefix("decider:")) == folder:
        raise InputError("--out is the folder of --base, which would be overwritten. Choose another --out.")
    earlier = UNSTATED | (out.begun or {})
    if out.begun is not None and work.exists():
        # A run that failed before its first step, on a mistyped --base say, holds nothing worth refusing for.
        if not (work / SNAPSHOT).exists() and earlier != shared:
            out.discard()
        elif earlier.get("recipe") != settings.recipe and not out.force:
            raise InputError(
                f"{folder} holds an unfinished run of an earlier recipe. Finish it with the playlens that began it, "
                "or add --force to start again."
            )
        out.resume(shared, earlier)
    elif out.force:
        out.give_up()
    elif (folder / TRAINING_RECORD).exists():
        finished = read_training(folder)
        check_same_settings(folder, UNSTATED | finished.settings | {"recipe": RECIPE}, shared)
        return finished
    elif any(not item.name.startswith(".") for item in folder.iterdir()):
        raise InputError(f"{folder} is not empty. Choose another --out, or add --force to write into it.")
    if is_language_model(settings.teacher) and (out.begun is None or TEACHER_READ in out.begun):
        shared |= {TEACHER_READ: parse_read(str(settings.teacher))[1]}
    out.begin(shared)
    out.claim([WORK])
    work.mkdir(exist_ok=True)
    return None
