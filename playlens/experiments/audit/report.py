"""Writing an audit's report, table and summary, with one real request as an example."""

import base64
from collections import defaultdict
from collections.abc import Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple

from playlens.agents.contract import AgentInfo
from playlens.datasets.tables import write_table
from playlens.episodes.assists import Acts, parse_assist, rows_of
from playlens.episodes.decision import Decision
from playlens.experiments.audit import evidence
from playlens.experiments.audit.conditions import LATENCY
from playlens.experiments.audit.folder import EPISODES, SUMMARY
from playlens.experiments.audit.result import Audit, GameAudit
from playlens.experiments.audit.steps import games_named
from playlens.experiments.audit.verdict import is_baseline
from playlens.experiments.highlights import LIMIT_WORDS, Highlight
from playlens.files import write_json
from playlens.protocol.labels import RANK
from playlens.replays.additions import MarkedRequest, marked_decisions
from playlens.replays.games import open_games
from playlens.replays.reader import Replay
from playlens.reports.html import REPORT, write_page
from playlens.reports.steps import allowing, as_typed, watching
from playlens.runs.run import Run

#: The games of one condition that the page lists.
MOST_SHOWN = 200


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
    audit: Audit,
    run: Run,
    clips: dict[str, list[bytes]],
    samples: Mapping[str, SampleRequest | None],
    highlights: Mapping[str, Mapping[str, list[Highlight]]] | None = None,
) -> None:
    """Write the last files, and publish the audit. audit.json comes last, and says if the audit is unfinished."""
    run.folder.claim([EPISODES, REPORT, SUMMARY])
    folder = run.folder.writing
    write_table(folder / EPISODES, list(audit.episodes[0]), [list(row.values()) for row in audit.episodes])
    assists = rows_of(parse_assist(audit.settings.get("assist", "off")))
    write_page(
        folder / REPORT,
        "audit.html",
        audit=audit,
        agent=AgentInfo(audit.settings["agent"]).name if "agent" in audit.settings else "the agent",
        folder=as_typed(audit.path),
        typed=any(audit.settings.get(name) for name in ("view hash", "goal", "option")),
        film_limit=LIMIT_WORDS,
        clips={name: [base64.b64encode(file).decode() for file in files] for name, files in clips.items()},
        highlights=highlights or {},
        samples=samples,
        assists=assists,
        forecasts=any(assist.acts is Acts.SCENE for assist in assists),
        code_plays=any(assist.plays for assist in assists),
        sorts=any(assist.acts is Acts.ORDER for assist in assists),
        words=evidence,
        played=_played(audit, folder if audit.unfinished else audit.path),
        most_shown=MOST_SHOWN,
        lesser={name: _lesser_baselines(game) for name, game in audit.games.items()},
        delays={name: [c for c in game.scores if c.startswith(LATENCY)] for name, game in audit.games.items()},
    )
    write_json(folder / SUMMARY, audit.to_dict())
    if not audit.unfinished:
        run.publish()


def _played(audit: Audit, folder: Path) -> dict[tuple[str, str], list[tuple[int, float, str]]]:
    """Return each game's seed and score, and the command that plays it if it has a replay, by game and condition."""
    played = defaultdict(list)
    typed = games_named(audit) if audit.source == "played" else {}
    allowed = {name: allowing([game], audit.settings["view"]) for name, game in typed.items()}
    for row in audit.episodes:
        command = watching(folder, row["path"], allowed[row["game"]]) if typed else ""
        played[row["game"], row["condition"]].append((row["seed"], row["score"], command))
    return played


def _lesser_baselines(game: GameAudit) -> list[str]:
    """A game with many moves has a baseline for each, which would bury the conditions that matter."""
    lesser = [name for name in game.scores if is_baseline(name) and name != game.chance]
    return lesser if len(lesser) > 1 else []
