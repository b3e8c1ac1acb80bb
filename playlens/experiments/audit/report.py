"""Writing an audit's report, table and summary, with one real request as an example."""

import base64
import io
from collections.abc import Mapping
from contextlib import ExitStack
from statistics import fmean
from typing import NamedTuple

from playlens.datasets.tables import write_table
from playlens.episodes.assists import Acts, parse_assist, rows_of
from playlens.episodes.decision import Decision
from playlens.experiments.audit import evidence
from playlens.experiments.audit.conditions import LATENCY
from playlens.experiments.audit.folder import EPISODES, SUMMARY
from playlens.experiments.audit.result import Audit, GameAudit
from playlens.experiments.statistics import mean_interval
from playlens.files import write_json
from playlens.output.folder import OutputFolder
from playlens.protocol.labels import RANK
from playlens.replays.additions import MarkedRequest, marked_decisions
from playlens.replays.games import open_games
from playlens.replays.reader import Replay
from playlens.reports.html import REPORT, write_page


class SampleRequest(NamedTuple):
    #: Where it comes from, such as "frame 12".
    origin: str
    request: MarkedRequest
    probabilities: dict[str, float] | None
    #: As the agent alone got it, where that is not just the request without its marked parts.
    alone: MarkedRequest | None = None


def sample_request(replay: Replay, own_game: str) -> SampleRequest | None:
    """Return the first request at which the choice matters most, or None if the agent was never asked."""
    chosen = max((decision for decision in replay.decisions() if decision.request), key=_stakes, default=None)
    if chosen is None:
        return None
    with ExitStack() as stack:
        (game,) = open_games(stack, replay, own_game).first(1)
        marked = next(found for decision, _, found in marked_decisions(replay, game) if decision.frame == chosen.frame)
    return marked and SampleRequest(f"frame {chosen.frame:,}", marked, chosen.probabilities)


def _stakes(decision: Decision) -> int:
    ranks = [RANK[outcome.verdict] for outcome in (decision.outcomes or {}).values()]
    return max(ranks) - min(ranks) if ranks else 0


def write_audit(
    audit: Audit, out: OutputFolder, clips: dict[str, list[bytes]], samples: Mapping[str, SampleRequest | None]
) -> None:
    """Write the last files, and publish the audit. audit.json comes last, and says if the audit is unfinished."""
    out.claim([EPISODES, REPORT, SUMMARY])
    folder = out.writing
    write_table(folder / EPISODES, list(audit.episodes[0]), [list(row.values()) for row in audit.episodes])
    assists = rows_of(parse_assist(audit.settings.get("assist", "off")))
    write_page(
        folder / REPORT,
        "audit.html",
        audit=audit,
        clips={name: [base64.b64encode(file).decode() for file in files] for name, files in clips.items()},
        samples=samples,
        forecasts=any(assist.acts is Acts.SCENE for assist in assists),
        code_plays=any(assist.plays for assist in assists),
        sorts=any(assist.acts is Acts.ORDER for assist in assists),
        words=evidence,
        latency_plots={name: _latency_plot(game) for name, game in audit.games.items()},
    )
    write_json(folder / SUMMARY, audit.to_dict())
    if not audit.unfinished:
        out.publish()


def _latency_plot(game: GameAudit) -> str | None:
    """Plot score against delay as an SVG, in base 64."""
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
