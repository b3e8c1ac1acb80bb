"""An agent that nearly always gives one answer looks, by its score, like a player that tried and failed."""

from collections import Counter

from playlens.replays.tally import OPTION, PLACE

# A perfect T-Rex player runs about nine times in ten.
NEARLY_ALWAYS = 0.98
LEAST_ANSWERS = 30
ORDINALS = {"1": "first", "2": "second", "3": "third"}


def habit(counts: Counter[str]) -> str | None:
    """Return a clause such as `took "run" in 100% of its 62 answers…`.

    Counts under several orders tell option from place.
    """
    option, place = (_commonest(counts, prefix) for prefix in (OPTION, PLACE))
    if not (usual := option or place):
        return None
    listed = f"the {ORDINALS[place[0]]} option" if place and place[0] in ORDINALS else f"option {place and place[0]}"
    if option and place:
        what = f"{option[0]!r}, which is {listed},"
    else:
        what = repr(option[0]) if option else f"{listed}, whichever that was,"
    _, count, total = usual
    return f"took {what} in {count * 100 // total}% of its {total:,} answers, which shows no response to the game"


def _commonest(counts: Counter[str], prefix: str) -> tuple[str, int, int] | None:
    among = Counter({key.removeprefix(prefix): count for key, count in counts.items() if key.startswith(prefix)})
    if among.total() < LEAST_ANSWERS:
        return None
    ((name, count),) = among.most_common(1)
    return (name, count, among.total()) if count >= NEARLY_ALWAYS * among.total() else None
