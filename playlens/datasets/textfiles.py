"""Reading text as people really save it, within limits that a hostile file cannot pass."""

import codecs
import gzip
import io
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import IO, cast

from playlens.datasets.encodings import detect_encoding
from playlens.errors import InputError

MAX_FILE_BYTES = 512 * 2**20
MAX_LINE_CHARACTERS = 2**20
MAX_LINES = 1_000_000
CHUNK_BYTES = 2**20


class CutOff(Exception):
    """A compressed file stops in the middle."""


def open_bytes(path: Path) -> IO[bytes]:
    """Open the file's content, decompressed if it is gzip, whatever its name."""
    try:
        if not path.is_file():
            reason = "is not a file" if path.exists() else "does not exist"
            raise InputError(f"{path} {reason}. Check the path.")
        with path.open("rb") as file:
            compressed = file.read(2) == b"\x1f\x8b"
        return cast(IO[bytes], gzip.open(path)) if compressed else path.open("rb")
    except OSError as error:
        raise InputError(f"cannot read {path} ({error.strerror}). Check the path and its permissions.") from None


def inspect_text(path: Path, max_bytes: int = MAX_FILE_BYTES) -> str:
    """Return the file's encoding, after a quick pass that refuses one past the limits before any parsing."""
    size = lines = 0
    head = foreign = b""
    utf8 = codecs.getincrementaldecoder("utf-8")()
    with open_bytes(path) as file:
        try:
            while chunk := file.read1(CHUNK_BYTES):  # type: ignore[attr-defined]
                head = head or chunk
                size, lines = size + len(chunk), lines + chunk.count(b"\n")
                if size > max_bytes or lines > MAX_LINES:
                    limit = f"{max_bytes // 2**20} MB" if size > max_bytes else f"{MAX_LINES:,} lines"
                    raise InputError(f"{path} holds more than the limit of {limit}. Use a smaller file.")
                if len(foreign) < CHUNK_BYTES and (foreign or not _decodes(utf8, chunk)):
                    foreign += chunk
        except EOFError:
            pass
        except (zlib.error, gzip.BadGzipFile):
            raise InputError(f"{path} is damaged: it does not decompress. Get a new copy.") from None
    # A sample that was cut at both ends may start or stop inside a character.
    foreign = foreign[foreign.find(b"\n") + 1 : foreign.rfind(b"\n")] if len(foreign) >= CHUNK_BYTES else foreign
    if (encoding := detect_encoding(head, foreign)) is None:
        raise _not_text(path)
    return encoding


def read_lines(path: Path, encoding: str) -> Iterator[tuple[int, str]]:
    """Yield each line that is not blank, with its number. Raises CutOff where a gzip stream stops short."""
    with io.TextIOWrapper(open_bytes(path), encoding) as file:
        number = 0
        try:
            while line := file.readline(MAX_LINE_CHARACTERS + 1):
                number += 1
                if len(line) > MAX_LINE_CHARACTERS:
                    raise InputError(f"line {number} of {path} is longer than the limit of 1 MB. Use another file.")
                if line := line.strip().lstrip("\ufeff"):
                    yield number, line
        except EOFError:
            raise CutOff from None
        except UnicodeError:
            raise _not_text(path) from None


def read_text(path: Path, max_bytes: int) -> str:
    encoding = inspect_text(path, max_bytes)
    try:
        with open_bytes(path) as file:
            return file.read().decode(encoding).lstrip("\ufeff")
    except UnicodeError:
        raise _not_text(path) from None
    except EOFError:
        raise InputError(f"{path} is cut off. Get a whole copy.") from None


def _decodes(decoder: codecs.IncrementalDecoder, chunk: bytes) -> bool:
    if chunk.isascii():
        return True
    try:
        decoder.decode(chunk)
    except UnicodeError:
        return False
    return True


def _not_text(path: Path) -> InputError:
    return InputError(f"{path} is not text in an encoding that can be recognised. Save it as UTF-8.")
