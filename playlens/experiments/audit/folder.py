"""An audit's folder: what it holds, and when an audit may write or go on there."""

import shutil
from pathlib import Path
from typing import Any

from playlens.episodes.setup import FORMAT_VERSION
from playlens.errors import InputError
from playlens.experiments.audit.plan import UNSTATED
from playlens.experiments.ledger import Ledger
from playlens.experiments.pages import REPORT
from playlens.files import PARTIAL
from playlens.resuming import WorkFolder

SUMMARY, EPISODES = "audit.json", "episodes.csv"
PROGRESS = "progress"


class AuditFolder:
    def __init__(self, folder: Path, settings: dict[str, Any], force: bool) -> None:
        """Refuses a folder that holds something else, and changes nothing."""
        self._folder, self._settings, self._force = folder, settings, force
        self._work = WorkFolder(folder, PROGRESS, UNSTATED)
        if not force:
            self._work.check(settings)
            if self._work.started is None:
                refuse_strangers(folder)

    def begin(self, agent: dict[str, Any]) -> Ledger:
        """Call this once the agent has loaded. `agent` identifies it, as one spec can name other weights tomorrow."""
        work = self._work
        if self._force:
            for name in (SUMMARY, REPORT, EPISODES):
                (self._folder / name).unlink(missing_ok=True)
            if work.started is not None and work.started.keys() >= self._settings.keys():
                shutil.rmtree(self._folder / "replays", ignore_errors=True)
                work.discard()
        else:
            work.check(agent)
        work.begin(self._settings | agent)
        return Ledger(work.path, self._folder)


def replay_format(folder: Path, force: bool) -> int:
    """An audit that goes on keeps the format that it began in, and so the timing of its episodes."""
    started = None if force else WorkFolder(folder, PROGRESS, UNSTATED).started
    return 1 if started and started["format"] == 1 else FORMAT_VERSION


def refuse_strangers(folder: Path) -> None:
    """Refuse to write over files that no audit with known settings made."""
    kept = (f"{PROGRESS}/{path.name}" for path in folder.glob(f"{PROGRESS}/*") if path.suffix != PARTIAL)
    for name in (REPORT, EPISODES, SUMMARY, "replays", *kept):
        if (folder / name).exists():
            raise InputError(f"{folder / name} already exists. Choose another --out, or add --force to replace it.")
