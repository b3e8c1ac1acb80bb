"""What a demo printed, and the score in it."""

import re
from dataclasses import dataclass
from pathlib import Path

from playlens.errors import InputError, shorten

READ_BYTES, SHOWN_LINES = 2**20, 20
NUMBER = re.compile(
    r"(?<![\w.])[-+]?(?:\d{1,3}(?:,\d{3})+(?!\d)|\d{1,18}(?!\d)|(?=\.\d))(?:\.\d+)?(?:[eE][-+]?\d{1,2}\b)?"
)
#: Of 4/12, the score is 4.
_OUT_OF = re.compile(r"(?<=\d)(?: ?/ ?| out of )\d+(?:\.\d+)?")
_COLOUR = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]")


@dataclass(frozen=True)
class Printed:
    """The ends of a demo's stdout and stderr."""

    out: str
    err: str

    @classmethod
    def read(cls, out: Path, err: Path) -> "Printed":
        return cls(_end_of(out), _end_of(err))

    def score(self, pattern: re.Pattern[str] | None) -> tuple[float, str] | None:
        """Return the last number, or the one in the last match of `pattern`, with its line.

        stdout goes before stderr.
        """
        for text in (self.out, self.err):
            searched = text if pattern else _OUT_OF.sub(lambda found: " " * len(found[0]), text)
            *_, last = [None, *(pattern or NUMBER).finditer(searched)]
            if last is None:
                continue
            if number := NUMBER.search(last[last.lastindex or 0]):
                line = text[text.rfind("\n", 0, last.start()) + 1 :].partition("\n")[0]
                return float(number[0].replace(",", "")), shorten(line)
        return None

    def last_lines(self) -> str:
        return "\n".join(line[:500] for text in (self.out, self.err) for line in text.splitlines()[-SHOWN_LINES:])


def parse_pattern(score: str | None) -> re.Pattern[str] | None:
    try:
        pattern = re.compile(score, re.MULTILINE) if score else None
    except (re.error, OverflowError, RecursionError) as error:
        raise InputError(f"--score is not a regular expression ({error}). Write it like 'kills: (\\d+)'.") from None
    if pattern and pattern.groups > 1:
        raise InputError("--score has several groups. Keep the one round the score, and write the others as (?:…).")
    return pattern


def _end_of(path: Path) -> str:
    with path.open("rb") as file:
        file.seek(max(path.stat().st_size - READ_BYTES, 0))
        text = file.read(READ_BYTES).decode(errors="replace")
    return _COLOUR.sub("", text).replace("\r\n", "\n").replace("\r", "\n").replace("−", "-")
