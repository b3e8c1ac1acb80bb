"""Where `record` and `compare` write. The replays themselves say how far a run got."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from playlens.episodes.clock import LIVE
from playlens.errors import InputError
from playlens.experiments.runner import Runner
from playlens.experiments.series import Series
from playlens.experiments.worker import finished_replay, never_answered
from playlens.files import check_folder, partial_path, refuse_existing
from playlens.replays.reader import read_replay
from playlens.replays.recording import Recording
from playlens.staging import STAGE, publish, remove


class ReplayFolder:
    def __init__(self, folder: Path, series: Sequence[Series], force: bool) -> None:
        check_folder(folder)
        self.folder, self._series, self._stage = folder, series, folder / STAGE
        self.replaces = force
        #: Where the runner writes.
        self.writing = self._stage if self.replaces else folder

    def refuse_finished(self) -> None:
        paths = self._paths(self.folder)
        if not self.replaces and all(path.exists() for path in paths) and not any(map(self._unanswered, paths)):
            refuse_existing(paths, force=False)

    def refuse_others(self, runner: Runner) -> None:
        """Refuse to go on unless every replay in the way is one of this very run."""
        if self.replaces:
            return
        interrupted = any(partial_path(path).exists() for path in self._paths(self.folder))
        for series in self._series:
            # Two Python objects of one class have one revision, so only a sign of interruption makes them the same.
            known = isinstance(series.agent, str) or interrupted
            for seed in series.seeds:
                path = series.path(self.folder, seed)
                if path.exists() and not (known and finished_replay(path, series.setup, seed, runner.info(series))):
                    raise InputError(f"{path} already exists. Add --force to replace it, or choose another --out.")

    def settled(self, recordings: Sequence[Recording]) -> list[Recording]:
        """With the paths that they have once they are published."""
        return [replace(recording, path=self.folder / recording.path.name) for recording in recordings]

    def publish(self) -> None:
        if self.replaces:
            publish(self._paths(self._stage), self._stage, self.folder)

    def tidy(self) -> None:
        """Once the whole output is in place."""
        if self.replaces:
            remove(self._paths(self._stage), self.folder)
        remove([partial_path(path) for path in self._paths(self.folder)], self.folder)

    def _unanswered(self, path: Path) -> bool:
        """A live episode in which the agent never answered has failed, and is played again."""
        if all(series.setup.clock != LIVE for series in self._series):
            return False
        with suppress(InputError):
            return never_answered(read_replay(path))
        return False

    def _paths(self, folder: Path) -> list[Path]:
        return [path for series in self._series for path in series.paths(folder)]
