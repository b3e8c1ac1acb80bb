"""The source files of someone's demo: those that its command or its page names, and those that these import."""

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import partial
from itertools import islice, pairwise
from pathlib import Path

from playlens.demos.program import split_variables
from playlens.files import absolute
from playlens.runs.manifest import MANIFEST
from playlens.sources import LIBRARY_FOLDERS, followed, is_users_file, python_files, python_imports

WEB = (".js", ".mjs", ".cjs", ".ts", ".mts", ".jsx", ".tsx", ".vue", ".svelte", ".html", ".htm")
CODE = (".py", *WEB, ".sh", ".rb", ".go", ".rs", ".java", ".jar", ".c", ".cpp", ".h", ".cs", ".lua", ".swift", ".php")
#: A file of these kinds counts only if the command names it. A demo may well write any other kind itself.
SETTINGS = (".yaml", ".yml", ".toml", ".ini", ".cfg")
#: What a build or a development server writes as the demo runs.
BUILT = {"build", "dist", "target", "obj", "__pycache__", *LIBRARY_FOLDERS}
MOST_FILES, MOST_FOLDERS = 2000, 2000
#: An import, a `require`, a worker or a page's script.
_REFERENCE = re.compile(
    rb"""(?:\b(?:from|import|require|Worker|URL|importScripts)\s*\(?|\bsrc\s*=)\s*["']([\w./@-]+)"""
)


def sources_of(command: Sequence[str], page: Path | None = None) -> list[Path]:
    """Return a demo's own files. Where it names none, as `npm start` does, they are all those of the working folder."""
    named = [*_named_in(command), *([page] if page else [])]
    folders = [Path.cwd(), Path.cwd() / "src"]
    for path in named:
        folders += [path.parent, path.parent.parent]
    files = followed(named, partial(_imported_by, list(dict.fromkeys(folders))))
    if command and all(path.suffix in (".sh", *SETTINGS) for path in files):
        files += project_files()
    return files


def project_files() -> list[Path]:
    """Return the source files in the working folder and below it, without libraries, builds and our own output."""
    files: list[Path] = []
    for folder, subfolders, names in islice(os.walk(Path.cwd()), MOST_FOLDERS):
        is_not_its_own = (
            MANIFEST in names or "pyvenv.cfg" in names or any(n.startswith(".playlens") for n in subfolders)
        )
        if is_not_its_own and Path(folder) != Path.cwd():
            subfolders.clear()
            continue
        subfolders[:] = sorted(name for name in subfolders if name not in BUILT and not name.startswith("."))
        files += [Path(folder, name) for name in sorted(names) if name.endswith(CODE) and name != "report.html"]
    return list(filter(Path.is_file, files[:MOST_FILES]))


def _named_in(command: Sequence[str]) -> Iterator[Path]:
    _, words = split_variables(command)
    for before, word in pairwise(["", *words]):
        # A word may be any text, and too long for a file's name.
        with suppress(OSError, ValueError, RuntimeError):
            path = absolute(word.rpartition("=")[2])
            if before == "-m":
                yield from python_files(f"{word}.__main__", [Path.cwd(), Path.cwd() / "src"])
            elif path.is_file() and (path.suffix in (*CODE, *SETTINGS) or (not before and _is_own_program(path))):
                yield path


def _is_own_program(path: Path) -> bool:
    """Return whether a command's first word is a part of the demo, and not an interpreter."""
    return path.is_relative_to(Path.cwd()) and path.parent.name not in ("bin", "Scripts")


def _imported_by(folders: Sequence[Path], path: Path) -> Iterator[Path]:
    yield from python_imports(path, folders)
    if path.suffix in WEB:
        for reference in _REFERENCE.findall(path.read_bytes()):
            target = path.parent / reference.decode().lstrip("/")
            spellings = [target, *(Path(f"{target}{end}") for suffix in WEB for end in (suffix, f"/index{suffix}"))]
            yield from (file for file in spellings if file.suffix in WEB and file.is_file() and is_users_file(file))
