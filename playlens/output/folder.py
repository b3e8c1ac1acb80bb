"""The folder that a command writes in. Here every command resumes, extends and replaces its output."""

import logging
import os
import shutil
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

from playlens import progress
from playlens.errors import InputError, shorten
from playlens.files import PARTIAL, check_folder, whole_file
from playlens.output.manifest import FolderKind, Listing, read_listing, write_listing
from playlens.shell import command_line

#: Under --force, the new output is made in here, as a whole folder of its own.
STAGING = ".playlens-new"
#: Paid answers wait in here until the work that needs them is done.
JOURNALS = ".playlens-journal"


class OutputFolder:
    """Nothing is written until it is entered, which keeps other runs out. A command then calls, in this order:

    - `resume` and `refuse_strangers`, which may refuse and change nothing;
    - `begin`, and `claim` for each file before it is written under `writing`;
    - `publish`, once the output is whole. Until then, --force has replaced nothing.
    """

    def __init__(self, path: Path, kind: FolderKind, force: bool) -> None:
        check_folder(path)
        self.path, self.force, self._kind = path, force, kind
        self.writing = path / STAGING if force else path
        self._listing = self._read()

    def __enter__(self) -> "OutputFolder":
        with ExitStack() as stack:
            stack.enter_context(_locked(self.path))
            self._listing = self._read()
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *failure: Any) -> None:
        self._stack.close()

    @property
    def begun(self) -> dict[str, Any] | None:
        """The settings of the run that this one would go on from, if there is one."""
        return self._listing.settings

    def resume(self, settings: Mapping[str, Any], earlier: Mapping[str, Any] | None = None) -> None:
        """Go on from the run that was begun, if it has these settings. If not, refuse or, under --force, start again.

        `earlier` stands in for that run's settings, where the command lets some of them differ.
        """
        if self.begun is None:
            return
        try:
            check_same_settings(self.path, earlier or self.begun, settings)
        except InputError:
            if not self.force:
                raise
            self.give_up()

    def give_up(self) -> None:
        """Do not go on from the run that was begun. Its files are now in the way, unless --force replaces them."""
        self._listing.settings = None

    def refuse_strangers(self, *patterns: str) -> None:
        """Refuse to write among files that match, unless they are those of a run that goes on."""
        if self.force or self.begun is not None:
            return
        for pattern in patterns:
            for path in self.path.glob(pattern):
                if path.suffix != PARTIAL:
                    raise already_exists(path)

    def begin(self, settings: Mapping[str, Any]) -> None:
        """Write down what is being run. It can be called again, as more is known."""
        if self.force and self.begun is None:
            self.discard()
        self._listing.settings = dict(settings)
        self.claim(())

    def claim(self, names: Iterable[str]) -> None:
        """List these files as ours. That comes before writing them, so that no kill leaves one unlisted."""
        self._listing.files.update(names)
        self.writing.mkdir(exist_ok=True)
        write_listing(self.writing, self._kind, self._listing)

    def take_in(self, source: Path) -> None:
        """Claim every file under `source`, and give it the same place under `writing`."""
        names = {path.relative_to(source).as_posix() for path in source.rglob("*") if path.is_file()}
        self.claim(names)
        self._link(names, source, self.writing)

    def discard(self) -> None:
        """Remove all that the run which was begun has written."""
        if self.writing.exists():
            # If this is cut short, what is left must not pass for a run that can go on.
            write_listing(self.writing, self._kind, Listing(None, self._listing.files))
            _remove(self._listing.files, self.writing)
            write_listing(self.writing, self._kind, None)
        self._listing = Listing()

    def discard_part(self, *prefixes: str) -> None:
        """Remove the files of the run that was begun whose names start so, and keep the rest."""
        _remove({name for name in self._listing.files if name.startswith(prefixes)}, self.writing)

    def would_replace(self) -> bool:
        """Return whether publishing would remove or overwrite anything."""
        names = read_listing(self.path, self._kind).files | self._listing.files
        return self.force and any((self.path / name).exists() for name in names)

    def publish(self) -> None:
        """Clear the work in progress away and, under --force, put the new output in the place of the old."""
        claimed = self._listing.files
        whole = Listing(self.begun, {name for name in claimed if (self.writing / name).is_file()})
        if not self.force:
            _remove(claimed - whole.files, self.path)
            write_listing(self.path, self._kind, whole)
            return
        old = read_listing(self.path, self._kind).files | claimed
        write_listing(self.path, self._kind, Listing(None, old))
        _remove(old & {self._kind.summary}, self.path)
        _remove((old - whole.files) | {name + PARTIAL for name in whole.files}, self.path)
        self._link(whole.files, self.writing, self.path)
        write_listing(self.path, self._kind, whole)
        self.discard()
        for scratch in list(self.writing.rglob(f"*.[0-9]*{PARTIAL}")):
            remove_file(scratch, self.path)
        with suppress(OSError):
            self.writing.rmdir()

    def _read(self) -> Listing:
        return read_listing(self.writing, self._kind) if self._kind.has_manifest else Listing()

    def _link(self, names: Iterable[str], source: Path, folder: Path) -> None:
        """The files stay in `source` too, so that a run that is killed here can do this again."""
        for name in sorted(names, key=lambda name: (name == self._kind.summary, name)):
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            with whole_file(folder / name) as scratch:
                try:
                    os.link(source / name, scratch)
                except OSError:
                    shutil.copyfile(source / name, scratch)


def already_exists(path: Path) -> InputError:
    return InputError(f"{path} already exists. Add --force to replace it, or choose another --out.")


def check_same_settings(folder: Path, earlier: Mapping[str, Any], now: Mapping[str, Any]) -> None:
    for name, value in now.items():
        if earlier.get(name) != value:
            raise InputError(
                f"{folder} holds a run with other settings ({name} was {shorten(str(earlier.get(name)), 60)}, "
                f"and is now {shorten(str(value), 60)}). Choose another --out, or add --force to start again."
            )


def say_how_to_go_on(without: str | None = None) -> None:
    """Log the command that the user typed, less the flag `without`."""
    if words := progress.command.get():
        logging.getLogger("playlens").info(f"To go on: {command_line(word for word in words if word != without)}")


def remove_file(path: Path, within: Path) -> None:
    """Remove a file, and the folders below `within` that this leaves empty."""
    with suppress(FileNotFoundError, NotADirectoryError):
        path.unlink()
    with suppress(OSError):
        for parent in path.relative_to(within).parents[:-1]:
            (within / parent).rmdir()


def _remove(names: Iterable[str], folder: Path) -> None:
    """Remove these, with any unfinished copy. A link that leads out of the folder is not followed."""
    root = folder.resolve()
    for name in names:
        path = folder / name
        if name.endswith("/"):
            shutil.rmtree(path, ignore_errors=True)
        elif path.parent.resolve().is_relative_to(root) and not path.is_dir():
            remove_file(path.with_name(path.name + PARTIAL), folder)
            remove_file(path, folder)


@contextmanager
def _locked(folder: Path) -> Iterator[None]:
    """Create `folder` and keep other runs out of it. The system drops the lock when a run is killed."""
    from filelock import FileLock, Timeout

    folder.mkdir(exist_ok=True)
    lock_path = folder / ".playlens.lock"
    lock = FileLock(lock_path, timeout=0)
    try:
        lock.acquire()
    except Timeout:
        raise InputError(f"another run is writing to {folder}. Wait for it, or choose another --out.") from None
    try:
        yield
    finally:
        # Windows cannot remove an open file; there the lock removes it on release.
        if os.name == "posix":
            lock_path.unlink(missing_ok=True)
        lock.release()
