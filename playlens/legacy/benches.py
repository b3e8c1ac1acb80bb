"""The rules by which an older release made its bench.json, where they are not today's."""

from playlens.legacy.summaries import Json

#: Up to 9bb7173. Any lead of the autopilot made a scale, and only finished tracks counted towards an agent's cost.
FIRST_FORMAT = 1


def is_of_first_format(stored: Json | None) -> bool:
    return stored is not None and stored.get("playlens") == FIRST_FORMAT


def in_first_format(summary: Json) -> Json:
    """Return today's bench.json with the ranks of the first format, in which only equal scores shared one."""
    scores = [row["score"] for row in summary["ranking"]]
    ranking = []
    for row in summary["ranking"]:
        rank = None if row["score"] is None else scores.index(row["score"]) + 1
        ranking.append(row | {"rank": rank})
    return summary | {"playlens": FIRST_FORMAT, "ranking": ranking}
