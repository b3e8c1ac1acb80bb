"""A rendered file."""

import base64
from dataclasses import dataclass
from pathlib import Path

from playlens.video.pages import inline_page

INLINE_BYTES = 30 * 2**20


@dataclass(frozen=True)
class Video:
    """It shows inline in a notebook."""

    path: Path
    width: int
    height: int
    seconds: float

    def __fspath__(self) -> str:
        return str(self.path)

    def _repr_html_(self) -> str | None:
        if self.path.stat().st_size > INLINE_BYTES:
            return None
        if self.path.suffix.lower() == ".html":
            return inline_page(self.path)
        kind, data = self.path.suffix.lower()[1:], base64.b64encode(self.path.read_bytes()).decode()
        if kind in ("png", "gif"):
            return f'<img alt="Game panels" style="max-width:100%" src="data:image/{kind};base64,{data}">'
        return f'<video controls loop muted style="max-width:100%" src="data:video/{kind};base64,{data}"></video>'
