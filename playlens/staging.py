"""Under --force, new output is made beside the old, which stays until the new is whole."""

import os
import shutil
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path

from playlens.files import PARTIAL, whole_file

STAGE = ".playlens-new"


def publish(files: Iterable[Path], stage: Path, folder: Path) -> None:
    """Give each of `files` the place in `folder` that it has in `stage`, in this order.

    They stay in `stage` too, so that a run that is killed here can do this again.
    """
    for file in files:
        target = folder / file.relative_to(stage)
        target.parent.mkdir(parents=True, exist_ok=True)
        with whole_file(target) as scratch:
            try:
                os.link(file, scratch)
            except OSError:
                shutil.copyfile(file, scratch)


def swap_in(stage: Path, folder: Path, old: Iterable[Path], last: Sequence[Path]) -> None:
    """Replace `old` with all of `stage`. The files named in `last` make a folder look whole, so they go first and
    come back last, in their order."""
    remove([*(folder / name for name in reversed(last)), *old], folder)
    places = {stage / name: place for place, name in enumerate(last, 1)}
    publish(sorted(whole_files(stage), key=lambda path: places.get(path, 0)), stage, folder)
    # Without this file, a half-deleted stage is no run that could go on.
    (stage / last[0]).unlink(missing_ok=True)
    shutil.rmtree(stage, ignore_errors=True)


def whole_files(stage: Path) -> list[Path]:
    return sorted(path for path in stage.rglob("*") if path.is_file() and path.suffix != PARTIAL)


def remove(files: Iterable[Path], within: Path) -> None:
    """Remove these files, and the folders below `within` that this leaves empty."""
    for file in list(files):
        file.unlink(missing_ok=True)
        with suppress(OSError):
            for parent in file.relative_to(within).parents[:-1]:
                (within / parent).rmdir()
