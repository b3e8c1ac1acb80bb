"""Reports as single HTML files that need no network."""

import html
from pathlib import Path
from typing import Any

import jinja2

from playlens.files import ASSETS, write_text
from playlens.games.registry import title_of
from playlens.video.wording import number

REPORT = "report.html"


def write_page(path: Path, template: str, **values: Any) -> None:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(ASSETS / "reports"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {
        "number": number,
        "percent": percent,
        "percent_range": percent_range,
        "game_title": title_of,
    }
    write_text(path, environment.get_template(template).render(**values))


def percent(share: float | None, digits: int = 0) -> str:
    return "–" if share is None else f"{round(share, digits + 2) + 0:.{digits}%}"


def percent_range(bounds: tuple[float | None, float | None] | None) -> str:
    low, high = bounds or (None, None)
    if low is None or high is None:
        return "unbounded" if low is high else f"at most {percent(high)}" if low is None else f"at least {percent(low)}"
    return f"{percent(low)} to {percent(high)}"


def inline_report(page: Path) -> str:
    source = html.escape(page.read_text(encoding="utf-8"))
    return f'<iframe srcdoc="{source}" style="width:100%;height:640px;border:0"></iframe>'
