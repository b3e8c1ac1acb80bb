"""An audit's folder: what it holds, and when an audit may write or go on there."""

import logging
import re
import shutil
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from playlens.agents.bundled import as_recorded, find_pocket
from playlens.agents.kinds import AgentLike, is_remote
from playlens.agents.remote.address import without_tuning
from playlens.episodes.seeds import parse_seeds
from playlens.episodes.setup import Setup
from playlens.errors import InputError
from playlens.experiments.audit.plan import UNSTATED
from playlens.experiments.ledger import Ledger
from playlens.files import PARTIAL
from playlens.games.registry import Version, entry_of, public_name
from playlens.resuming import SETTINGS, WorkFolder
from playlens.staging import STAGE, swap_in
from playlens.video.pages import REPORT

SUMMARY, EPISODES = "audit.json", "episodes.csv"
PROGRESS = "progress"
#: Of someone's demo.
RUNS = "runs"
#: The names that an audit gives its replays, the entries of its ledger, and what it keeps of a demo's runs.
OURS = re.compile(
    r"replays/[^/]+/\d\d+-[^/]+/seed\d{3,}\.jsonl\.gz(\.partial)?|progress/.+_\d\d+-.+_\d+\.json"
    r"|runs/[a-z]+/seed\d{3,}\.(jsonl|json|out|err|answers)"
)

log = logging.getLogger("playlens")


class AuditFolder:
    """An audit that replaces another is played as a whole audit of its own, in a hidden folder inside."""

    def __init__(self, folder: Path, settings: dict[str, Any], force: bool) -> None:
        """Refuses a folder that holds something else, and changes nothing."""
        self._folder, self._settings = folder, settings
        self._replaces, self._work = force, WorkFolder(folder / STAGE if force else folder, PROGRESS, UNSTATED)
        #: Where the runner and the report write.
        self.writing = self._work.out
        if not self._replaces:
            _check(self._work, settings)
            if self._work.started is None:
                refuse_strangers(folder)

    def begin(self, agent: dict[str, Any]) -> Ledger:
        """Call this once the agent has loaded. `agent` identifies it, as one spec can name other weights tomorrow."""
        if not self._replaces:
            self._work.check(agent)
        elif not _goes_on(self._work, self._settings | agent):
            shutil.rmtree(self.writing, ignore_errors=True)
        self.writing.mkdir(exist_ok=True)
        self._work.begin(self._settings | agent)
        return Ledger(self._work.path, self.writing)

    def publish(self) -> None:
        """Until the summary is in place, the folder does not look whole."""
        if not self._replaces:
            return
        old = [
            *self._folder.glob("replays/*/*/*"),
            *self._folder.glob(f"{PROGRESS}/*"),
            *self._folder.glob(f"{RUNS}/*/*"),
        ]
        ours = [path for path in old if OURS.fullmatch(path.relative_to(self._folder).as_posix())]
        swap_in(self.writing, self._folder, ours, [Path(PROGRESS, SETTINGS), Path(SUMMARY)])


def as_begun(folder: Path, force: bool, demo: Callable[[Version | None], Setup]) -> Setup:
    """An audit that goes on keeps the replay format and the version of our game that it began in."""
    started, setup = None if force else WorkFolder(folder, PROGRESS, UNSTATED).started, demo(None)
    if not started:
        return setup
    with suppress(KeyError, TypeError, ValueError):
        rules, words, _ = started["game versions"][started["games"].index(public_name(setup.game))]
        setup = demo((rules, words)) if entry_of(setup.game) and (rules, words) != setup.version else setup
    return replace(setup, format_version=1) if started["format"] == 1 else setup


def agent_as_begun(folder: Path, force: bool, agent: AgentLike) -> AgentLike:
    """An audit that goes on keeps the version of `pocket` that it began with."""
    started = None if force else WorkFolder(folder, PROGRESS).started
    then = as_recorded(agent, (started or {}).get("revision"))
    if then is not agent and (pocket := find_pocket(str(then))):
        log.info(f"This audit began with {pocket.name}, and goes on with it. Add --force to audit the newest instead.")
    return then


def refuse_strangers(folder: Path) -> None:
    """Refuse to write over files that no audit with known settings made."""
    kept = (f"{PROGRESS}/{path.name}" for path in folder.glob(f"{PROGRESS}/*") if path.suffix != PARTIAL)
    for name in (REPORT, EPISODES, SUMMARY, "replays", RUNS, *kept):
        if (folder / name).exists():
            raise InputError(f"{folder / name} already exists. Choose another --out, or add --force to replace it.")


def _check(work: WorkFolder, settings: dict[str, Any]) -> None:
    """More seeds extend an audit. Any other change makes it another one."""
    earlier = str((work.started or {}).get("seeds"))
    with suppress(InputError):
        if set(parse_seeds(earlier)) <= set(parse_seeds(settings["seeds"])):
            settings = settings | {"seeds": earlier}
    # The first release kept a server's limit and timeout in its spec.
    if is_remote(agent := str((work.started or {}).get("agent"))) and without_tuning(agent) == settings["agent"]:
        settings = settings | {"agent": agent}
    work.check(settings)


def _goes_on(work: WorkFolder, settings: dict[str, Any]) -> bool:
    with suppress(InputError):
        _check(work, settings)
        return work.started is not None
    return False
