"""Reading text as people really save it, within limits that a hostile file cannot pass."""

import codecs
import gzip
import io
import re
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any, cast

import pydantic_core
from pydantic import ValidationError

from playlens.errors import InputError, shorten

MAX_FILE_BYTES = 512 * 2**20
MAX_LINE_CHARACTERS = 2**20
MAX_LINES = 1_000_000
CHUNK_BYTES = 2**20
BYTE_ORDER_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF8: "utf-8-sig",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
}


class CutOff(Exception):
    """A compressed file stops in the middle."""


def open_bytes(path: Path) -> IO[bytes]:
    """The file's content, decompressed if it is gzip, whatever its name."""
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
    """The file's encoding, after a quick pass that refuses one past the limits before any parsing."""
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
    for mark, encoding in BYTE_ORDER_MARKS.items():
        if head.startswith(mark):
            return encoding
    # In UTF-16, every separator and newline has a zero byte. A stray one or two mean nothing.
    if head[:200].count(0) > max(len(head[:200]) // 16, 2):
        return "utf-16-le" if head[1:200:2].count(0) > head[:200:2].count(0) else "utf-16-be"
    return _legacy_encoding(path, foreign) if foreign else "utf-8"


def read_lines(path: Path, encoding: str) -> Iterator[tuple[int, str]]:
    """Each line that is not blank, with its number. Raises CutOff where a gzip stream stops short."""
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


def parse_json(text: str | bytes) -> Any:
    """Raises ValueError, also for nesting deeper than 200 levels and for half a surrogate pair."""
    return pydantic_core.from_json(text, allow_inf_nan=False)


def first_problem(error: ValueError) -> str:
    """What is wrong, in a clause."""
    if not isinstance(error, ValidationError):
        return shorten(str(error), 160)
    problem = error.errors(include_url=False, include_input=False)[0]
    place = ".".join(str(part) for part in problem["loc"])
    return shorten(f"{place}: {problem['msg']}" if place else problem["msg"], 200).rstrip(".")


def _decodes(decoder: codecs.IncrementalDecoder, chunk: bytes) -> bool:
    if chunk.isascii():
        return True
    try:
        decoder.decode(chunk)
    except UnicodeError:
        return False
    return True


def _legacy_encoding(path: Path, sample: bytes) -> str:
    """Shift-JIS or Windows-1252, where the text plainly is one of them. A wrong guess would be silent."""
    sample = sample[sample.find(b"\n") + 1 : sample.rfind(b"\n")] if len(sample) >= CHUNK_BYTES else sample
    japanese, western = sample.decode("cp932", "replace"), sample.decode("cp1252", "replace")
    wide = [character for character in japanese if not character.isascii()]
    if "\ufffd" in japanese:
        common = False
    elif sum("\u3041" <= character <= "\u30ff" for character in wide) * 10 >= len(wide):
        return "cp932"
    else:
        # Without kana, only the common kanji count. A curly quote and a letter make one too, but inside a word.
        common = all(character.encode("cp932")[0] in range(0x81, 0x99) for character in wide)
    if common and not re.search(r"[A-Za-z][^\x00-\x7f]|[^\x00-\x7f][A-Za-z]", japanese):
        return "cp932"
    # Accents come one or two at a time, where other scripts come in whole words.
    if "\ufffd" not in western and not re.search(r"[^\x00-\x7f]{4}", western):
        return "cp1252"
    if common:
        return "cp932"
    raise _not_text(path)


def _not_text(path: Path) -> InputError:
    return InputError(f"{path} is not text in an encoding that can be recognised. Save it as UTF-8.")
