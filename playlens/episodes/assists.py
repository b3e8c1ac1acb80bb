"""Every kind of help that code can give an agent."""

from collections.abc import Iterable, Mapping

from playlens.errors import unknown
from playlens.games.contract import Outcome
from playlens.protocol.labels import RANK

SWITCHES = {
    "hints": "adds derived facts to the state",
    "rules": "adds the strategy to the instructions",
    "outcomes": "adds each action's label and sentence to its description",
    "filter": "removes the options whose label is worse than the best one's",
    "shield": "replaces a fatal or bad choice by the agent's likeliest better one",
    "autopilot": "plays its own best action, whatever the agent says",
    "forecast": "tells the facts and hints of the frame where the answer will land",
}
ON = ("hints", "outcomes")
#: These put code's judgement before the agent, and these after it.
JUDGE_FIRST, OVERRULE = frozenset({"outcomes", "filter"}), frozenset({"shield", "autopilot"})
#: These are about the frame where the answer lands, so an early answer waits for that frame.
LOOK_AHEAD = JUDGE_FIRST | OVERRULE | {"forecast"}

Assist = tuple[str, ...]
Outcomes = Mapping[str, Outcome]


def parse_assist(text: str | Iterable[str]) -> Assist:
    """The switches in `off`, `on` or `hints+shield`, in one fixed order."""
    switches: set[str] = set()
    for part in text.split("+") if isinstance(text, str) else text:
        name = part.strip().lower()
        if name not in ("off", "on", *SWITCHES):
            raise unknown("assist", part, ["off", "on", *SWITCHES])
        switches.update(ON if name == "on" else [name])
    return tuple(name for name in SWITCHES if name in switches)


def format_assist(assist: Iterable[str]) -> str:
    return "+".join(assist) or "off"


def part_needed(switch: str) -> str:
    """The part of the Game contract that a switch uses."""
    return {"hints": "hints", "rules": "rules", "forecast": "facts"}.get(switch, "outcomes")


def best_labelled(outcomes: Outcomes) -> list[str]:
    """The options that `filter` leaves."""
    best = max(RANK[outcome.verdict] for outcome in outcomes.values())
    return [name for name, outcome in outcomes.items() if RANK[outcome.verdict] == best]


def shield(chosen: str, outcomes: Outcomes) -> list[str]:
    """The actions that may replace `chosen`. None do if it is sound, or if nothing is better."""
    rank = RANK[outcomes[chosen].verdict]
    return [name for name, o in outcomes.items() if RANK[o.verdict] > rank] if rank <= RANK["bad"] else []
