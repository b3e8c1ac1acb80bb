"""A demo that is a web page: the command that plays it, and a clip of two of its runs."""

import json
import re
import sys
import tempfile
import zipfile
from bisect import bisect
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from fractions import Fraction
from importlib.util import find_spec
from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import url2pathname

from playlens.demos.program import filled
from playlens.demos.watch import STATUS
from playlens.errors import InputError, shorten
from playlens.files import absolute

FILM = ".zip"
RATE, PANEL, GAP = 10, (480, 360), 8


@dataclass(frozen=True)
class Page:
    #: As it was typed: an address, or a file with or without a query.
    address: str
    clicks: tuple[str, ...]

    def check(self, has_server: bool) -> None:
        if self.file and not self.file.is_file():
            raise InputError(
                f"there is no page {shorten(self.address)}. Name an HTML file, or an address with http://."
            )
        if self.file and has_server:
            raise InputError(
                "with --run, --page is the address that the command serves, such as http://localhost:5173."
            )
        if not find_spec("playwright"):
            raise InputError("--page needs Playwright. Install playlens with its page extra: pip install '.[page]'")

    @property
    def file(self) -> Path | None:
        if re.match("https?://", self.address):
            return None
        name = self.address.removesuffix(self._query)
        path = absolute(url2pathname(urlsplit(name).path) if name.startswith("file:") else name)
        return path / "index.html" if path.is_dir() else path

    @property
    def _query(self) -> str:
        return "".join(self.address.partition("?")[1:])

    def command(self, server: Sequence[str], seed: int, url: str, endless: bool, film: Path | None) -> list[str]:
        page, query = filled([str(self.file or self.address), self._query], seed, url)
        options = {"page": page, "query": query, "click": self.clicks, "server": server, "seed": seed, "url": url}
        options |= {"status": STATUS, "endless": endless, "film": film and str(film)}
        return [sys.executable, "-P", str(Path(__file__).with_name("browser.py")), json.dumps(options)]


def side_by_side(runs: Sequence[Path]) -> list[bytes] | None:
    """Return a video of these runs' films and its last picture, or None if one has no film."""
    import cv2
    import numpy as np

    from playlens.video.encoding import write_video

    films = [_pictures_of(run.with_suffix(FILM)) for run in runs]
    if not all(films):
        return None

    def frames() -> Iterator[np.ndarray]:
        for number in range(max(map(max, films)) + RATE):
            frame = np.zeros((PANEL[1], len(films) * (PANEL[0] + GAP) - GAP, 3), np.uint8)
            for place, film in enumerate(films):
                numbers, left = sorted(film), place * (PANEL[0] + GAP)
                picture = cv2.imdecode(
                    np.frombuffer(film[numbers[max(bisect(numbers, number) - 1, 0)]], np.uint8), cv2.IMREAD_COLOR_RGB
                )
                frame[:, left : left + PANEL[0]] = cv2.resize(np.asarray(picture), PANEL, interpolation=cv2.INTER_AREA)
            yield frame

    every = list(frames())
    with tempfile.TemporaryDirectory(prefix="playlens-clip-") as scratch:
        write_video(path := Path(scratch, "clip.mp4"), every, every[0].shape[1::-1], Fraction(RATE))
        return [path.read_bytes(), cv2.imencode(".png", every[-1][..., ::-1])[1].tobytes()]


def _pictures_of(path: Path) -> dict[int, bytes]:
    if not zipfile.is_zipfile(path):
        return {}
    with zipfile.ZipFile(path) as archive:
        return {int(name.partition(".")[0]): archive.read(name) for name in archive.namelist()}
