"""Finding a model's folder, and what can be told from it without loading the model."""

import hashlib
import json
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from playlens.agents.contract import TRAINING_RECORD
from playlens.errors import InputError, PlaylensError, summarise
from playlens.files import absolute

TORSO_FOLDER = "torso"
#: What a language model needs of its repository.
MODEL_FILES = ["*.json", "*.safetensors", "*.txt", "*.model", "*.jinja"]


def locate(source: str, files: list[str] | None = None) -> tuple[Path, str | None]:
    """Return the local folder for a path or for `ID[@REVISION]`, and the Hub revision if it came from there."""
    folder = absolute(source)
    if folder.is_dir():
        return folder, None
    if folder.exists() or source.startswith((".", "~", "/")) or source.count("/") > 1 or "\\" in source:
        raise InputError(f"there is no model folder {folder}. Check the path, or use --agent pocket.")
    from playlens.agents.local.downloads import download

    name, _, revision = source.partition("@")
    folder = download(name, revision or None, files)
    return folder, folder.name


def fingerprint(folder: Path) -> str:
    """Hash the head, which any training changes, to stand in for a revision."""
    heads = [folder / "head.safetensors", folder / "slot_head.pt"]
    return hashlib.sha256(b"".join(head.read_bytes() for head in heads if head.exists())).hexdigest()[:12]


def training_record(folder: Path) -> dict[str, Any]:
    path = folder / TRAINING_RECORD
    with reading(str(path)):
        return dict(json.loads(path.read_bytes())) if path.is_file() else {}


@contextmanager
def reading(what: str) -> Iterator[None]:
    """Turn the libraries' many ways of failing into one line."""
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            yield
    except PlaylensError:
        raise
    except Exception as error:
        raise PlaylensError(
            f"cannot load {what} ({summarise(error)}). Check that it is whole, or use --agent pocket."
        ) from None
