"""A folder's manifest: what each command ran there, and which files are its own."""

import json
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath
from typing import Any

from playlens.errors import InputError
from playlens.files import write_json

MANIFEST = ".playlens-manifest.json"
FORMAT_VERSION = 1


@dataclass
class Listing:
    """One command's part of a manifest."""

    #: None where they are not known, or while the files are being replaced. Such a run cannot go on.
    settings: dict[str, Any] | None = None
    #: Relative to the folder. A name that ends in a slash is a folder of work in progress, with all that it holds.
    files: set[str] = field(default_factory=set)


@dataclass(frozen=True)
class FolderKind:
    """How one command's output differs from another's."""

    command: str
    #: The file that makes the output look whole, and so is the first to go and the last to come.
    summary: str | None = None
    #: Finds the command's output in a folder whose manifest does not list it, such as one that a release wrote.
    recognise: Callable[[Path], Listing] = lambda folder: Listing()
    #: Programs pass every entry of a folder of replays to `verify`. So it has no manifest, and the headers serve.
    has_manifest: bool = True


def read_listing(folder: Path, kind: FolderKind) -> Listing:
    listings = _listings(folder)
    try:
        listed = listings[kind.command]
        listing = Listing(listed["settings"] and dict(listed["settings"]), set(filter(_is_inside, listed["files"])))
    except (KeyError, TypeError, ValueError):
        return kind.recognise(folder)
    # `rm -r DIR/*` leaves the manifest, and nothing to go on from.
    return listing if any((folder / name).exists() for name in listing.files) else Listing()


def write_listing(folder: Path, kind: FolderKind, listing: Listing | None) -> None:
    """Replace this command's part of the manifest. None removes it."""
    if not kind.has_manifest:
        return
    listings = _listings(folder)
    listings.pop(kind.command, None)
    if listing:
        listings[kind.command] = {"settings": listing.settings, "files": sorted(listing.files)}
    if listings:
        write_json(folder / MANIFEST, {"playlens": FORMAT_VERSION, "commands": listings})
    else:
        (folder / MANIFEST).unlink(missing_ok=True)


def stored_object(path: Path, key: str | None = None) -> dict[str, Any] | None:
    """Return the JSON object in `path`, or under `key` there, or None if there is none."""
    try:
        value = json.loads(path.read_bytes())
        return dict(value[key] if key else value)
    except (OSError, ValueError, KeyError, TypeError, RecursionError):
        return None


def _listings(folder: Path) -> dict[str, Any]:
    manifest = stored_object(folder / MANIFEST) or {}
    if manifest.get("playlens", FORMAT_VERSION) != FORMAT_VERSION:
        raise InputError(f"{folder} was written by a newer playlens. Upgrade playlens, or choose another --out.")
    listings = manifest.get("commands")
    return listings if isinstance(listings, dict) else {}


def _is_inside(name: str) -> bool:
    """A folder may come from a stranger, and its manifest must not get anything else deleted."""
    path = PurePosixPath(name)
    if name.endswith("/"):
        return len(path.parts) == 1 and name.startswith(".playlens-")
    return bool(path.parts) and not (path.is_absolute() or ".." in path.parts or "\\" in name or ":" in name)
