"""Where `record` and `compare` write. The replays themselves say what was run, and how far it got."""

import tempfile
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import islice
from pathlib import Path

from playlens.agents.bundled import as_recorded, read_as_recorded
from playlens.agents.hardware import Hardware
from playlens.errors import InputError
from playlens.files import partial_path
from playlens.output.folder import OutputFolder, already_exists
from playlens.output.manifest import FolderKind, Listing
from playlens.replays.paths import SUFFIX, name_prefix, replay_name
from playlens.replays.reader import open_replay
from playlens.replays.recording import Recording
from playlens.runner.parallelism import Parallelism
from playlens.runner.runner import Runner
from playlens.runner.series import Played, Series
from playlens.runner.worker import finished_replay


def _panels_in(folder: Path) -> Listing:
    """A replay is a comparison's only if it has the very name that `compare` would give it."""
    found = Listing()
    for path in folder.glob(f"[1-6]_*_seed*{SUFFIX}"):
        with suppress(InputError):
            header = open_replay(path).header
            if path.name[2:] == replay_name(name_prefix(header, header.agent.spec), header.seed):
                found.files.add(path.name)
    return found


#: Several runs of `record` can share a folder, so --force replaces only the replays that it plays again.
RECORDED = FolderKind("record", has_manifest=False)
COMPARED = FolderKind("compare", recognise=_panels_in, has_manifest=False)


def play_without_keeping(all_series: Sequence[Series], hardware: Hardware, workers: int | None) -> dict[Series, Played]:
    with (
        tempfile.TemporaryDirectory() as scratch,
        Runner(all_series, OutputFolder(Path(scratch), RECORDED, False), hardware, Parallelism(workers)) as runner,
    ):
        return runner.play("Playing")


def as_begun(out: OutputFolder, all_series: Sequence[Series]) -> list[Series]:
    """A run that goes on keeps the weights of `pocket`, and the way to read a language model, that it began with."""
    agents = {}
    for series in () if out.force else filter(lambda series: isinstance(series.agent, str), all_series):
        begun = (file for path in series.paths(out.path) for file in (path, partial_path(path)) if file.exists())
        for path in islice(begun, 1):
            with suppress(InputError):
                then = open_replay(path).header.agent
                agents[series.agent] = read_as_recorded(as_recorded(series.agent, then.revision), then.read)
    return [replace(s, agent=agents.get(s.agent, s.agent)) if isinstance(s.agent, str) else s for s in all_series]


def refuse_other_runs(out: OutputFolder, all_series: Sequence[Series], runner: Runner) -> None:
    """Refuse to go on unless every replay in the way is one of this very run."""
    if out.force:
        return
    interrupted = any(partial_path(path).exists() for series in all_series for path in series.paths(out.path))
    for series in all_series:
        # Two Python objects of one class have one revision, so only a sign of interruption makes them the same.
        known = isinstance(series.agent, str) or interrupted
        for seed in series.seeds:
            path = series.path(out.path, seed)
            if path.exists() and not (known and finished_replay(path, series.setup, seed, runner.info(series))):
                raise already_exists(path)


def as_published(out: OutputFolder, recordings: Sequence[Recording]) -> list[Recording]:
    return [replace(recording, path=out.path / recording.path.name) for recording in recordings]
