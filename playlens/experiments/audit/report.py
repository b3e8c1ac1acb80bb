"""Writing an audit's report, table and summary."""

import base64
import io
from collections.abc import Mapping
from pathlib import Path
from statistics import fmean

from playlens.datasets.tables import write_table
from playlens.experiments.audit import evidence
from playlens.experiments.audit.conditions import LATENCY
from playlens.experiments.audit.folder import EPISODES, SUMMARY
from playlens.experiments.audit.result import Audit, GameAudit
from playlens.experiments.audit.specimen import Specimen
from playlens.experiments.statistics import mean_interval
from playlens.files import write_json
from playlens.video.pages import REPORT, write_page


def write_audit(
    audit: Audit, folder: Path, clips: dict[str, list[bytes]], specimens: Mapping[str, Specimen | None]
) -> None:
    """audit.json comes last: a folder that has it is whole."""
    write_table(folder / EPISODES, list(audit.episodes[0]), [list(row.values()) for row in audit.episodes])
    write_page(
        folder / REPORT,
        "audit.html",
        audit=audit,
        clips={name: [base64.b64encode(file).decode() for file in files] for name, files in clips.items()},
        specimens=specimens,
        words=evidence,
        latency_plots={name: _latency_plot(game) for name, game in audit.games.items()},
    )
    write_json(folder / SUMMARY, audit.to_dict())


def _latency_plot(game: GameAudit) -> str | None:
    """Score against delay as an SVG, in base 64."""
    delays = {
        int(n[len(LATENCY) :]): s
        for n, s in game.scores.items()
        if n.startswith(LATENCY) and n[len(LATENCY) :].isdecimal()
    }
    if not delays:
        return None
    from matplotlib.figure import Figure

    xs = sorted(delays)
    lows, highs = zip(*(mean_interval(delays[x]) or (0, 0) for x in xs), strict=True)
    figure = Figure(figsize=(4.8, 2.9), layout="constrained")
    axes = figure.subplots()
    axes.fill_between(xs, lows, highs, color="#1f6fd0", alpha=0.15, linewidth=0)
    axes.plot(xs, [fmean(delays[x]) for x in xs], "o-", color="#1f6fd0", label="the demo")
    axes.axhline(fmean(game.scores[game.chance]), color="#6a7496", linestyle="--", linewidth=1, label="chance")
    axes.set(xlabel="Delay (ms)", ylabel="Mean score", xticks=xs)
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(frameon=False)
    picture = io.BytesIO()
    figure.savefig(picture, format="svg", metadata={"Date": None})
    return base64.b64encode(picture.getvalue()).decode()
