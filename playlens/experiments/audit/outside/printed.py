"""What a demo printed, and the score in it."""

import re
from dataclasses import dataclass
from pathlib import Path

from playlens.errors import InputError, shorten

READ_BYTES, SHOWN_LINES = 2**20, 20
NUMBER = re.compile(
    r"(?<![\w.])[-+]?(?:\d{1,3}(?:,\d{3})+(?!\d)|\d{1,18}(?!\d)|(?=\.\d))(?:\.\d+)?(?:[eE][-+]?\d{1,2}\b)?"
)
_COLOUR = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]")


@dataclass(frozen=True)
class Printed:
    """The ends of its two streams."""

    out: str
    err: str

    @classmethod
    def read(cls, out: Path, err: Path) -> "Printed":
        return cls(_end_of(out), _end_of(err))

    def score(self, pattern: re.Pattern[str] | None) -> tuple[float, str] | None:
        """The last number, or the one in the last match of `pattern`, with its line. stdout goes before stderr."""
        for text in (self.out, self.err):
            *_, last = [None, *(pattern or NUMBER).finditer(text)]
            if last is None:
                continue
            if number := NUMBER.search(next(filter(None, last.groups()), last[0])):
                line = text[text.rfind("\n", 0, last.start()) + 1 :].partition("\n")[0]
                return float(number[0].replace(",", "")), shorten(line)
        return None

    def last_lines(self) -> str:
        return "\n".join(line[:500] for text in (self.out, self.err) for line in text.splitlines()[-SHOWN_LINES:])


def parse_pattern(score: str | None) -> re.Pattern[str] | None:
    try:
        return re.compile(score, re.MULTILINE) if score else None
    except (re.error, OverflowError, RecursionError) as error:
        raise InputError(f"--score is not a regular expression ({error}). Write it like 'kills: (\\d+)'.") from None


def _end_of(path: Path) -> str:
    with path.open("rb") as file:
        file.seek(max(path.stat().st_size - READ_BYTES, 0))
        text = file.read(READ_BYTES).decode(errors="replace")
    return _COLOUR.sub("", text).replace("\r\n", "\n").replace("\r", "\n").replace("−", "-")
