"""Writing a bench's page, tables and summary."""

import math
import re
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from playlens.datasets.tables import write_table
from playlens.experiments.bench import table
from playlens.experiments.bench.folder import MARKDOWN, SUMMARY, TABLE
from playlens.experiments.bench.result import Bench, Standing
from playlens.files import write_json, write_text
from playlens.output.folder import OutputFolder
from playlens.reports.html import REPORT, write_page

#: As shares of the plot.
LABEL_WIDTH, LABEL_HEIGHT = 0.5, 0.065


def write_bench(bench: Bench, out: OutputFolder) -> None:
    out.claim([TABLE, MARKDOWN, REPORT, SUMMARY])
    rows = bench.rows()
    write_table(bench.path / TABLE, list(rows[0]), [list(row.values()) for row in rows])
    write_text(bench.path / MARKDOWN, markdown(bench))
    links: dict[str, dict[str, list[dict[str, Any]]]] = defaultdict(lambda: defaultdict(list))
    for episode in bench.episodes:
        links[episode["agent"]][f"{episode['game']}, {episode['track']}"].append(episode)
    write_page(bench.path / REPORT, "bench.html", bench=bench, table=table, axes=_Axes(bench), links=links)
    write_json(bench.path / SUMMARY, bench.to_dict())


def markdown(bench: Bench) -> str:
    parts = [_text(table.heading(bench)), _grid(*table.score_table(bench)), _grid(*table.cost_table(bench))]
    notes = "\n".join(f"- {_text(note)}" for note in table.footnotes(bench))
    return "\n\n".join(filter(None, [*parts, notes])) + "\n"


def _grid(header: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    lines = [f"| {' | '.join(map(_text, row))} |" for row in (header, *rows)]
    return "\n".join([lines[0], "|---" * len(header) + "|", *lines[1:]])


def _text(text: str) -> str:
    """An agent's name or a server's error must stay text."""
    return re.sub(r"([\\`*_\[\]<>|&~$])", r"\\\1", " ".join(text.split()))


class _Axes:
    """Places along the page's two scales, from 0 to 1. Latency is in powers of ten."""

    def __init__(self, bench: Bench) -> None:
        ranked = [one for one in bench.ranking if one.interval]
        bounds = [0, 100, *(min(max(bound, -100), 200) for one in ranked for bound in one.interval or ())]
        self._low, self._high = min(bounds) - 4, max(bounds) + 4
        self.score_ticks = [tick for tick in range(-100, 201, 50) if self._low <= tick <= self._high]
        powers = [_power(one.median_ms) for one in ranked if one.median_ms is not None] or [0]
        self._first, self._last = max(math.floor(min(powers) - 0.05), -2), math.ceil(max(powers) + 0.05)
        self.latency_ticks = [10.0**power for power in range(self._first, self._last + 1)]

    def labelled(self, standings: Sequence[Standing]) -> list[tuple[Standing, float]]:
        """Return the agents on the plot, best first, each with the height of its name, which is below any that it would
        cover.
        """
        placed: list[tuple[Standing, float]] = []
        for one in standings:
            if one.score is not None and one.median_ms is not None:
                across = self.latency(one.median_ms)
                near = [at for other, at in placed if abs(self.latency(other.median_ms or 0) - across) < LABEL_WIDTH]
                placed.append((one, min([self.score(one.score), *(at - LABEL_HEIGHT for at in near)])))
        return placed

    def score(self, value: float) -> float:
        return round(min(max((value - self._low) / (self._high - self._low), 0), 1), 4)

    def latency(self, ms: float) -> float:
        return round((_power(ms) - self._first) / (self._last - self._first), 4)


def _power(ms: float) -> float:
    return math.log10(max(ms, 0.01))
