"""Every kind of help that code can give an agent."""

from collections.abc import Iterable, Mapping

from playlens.errors import PlaylensError, unknown
from playlens.games.contract import Game, Outcome
from playlens.protocol.messages import Request, action_request
from playlens.protocol.verdicts import RANK, with_outcome

SWITCHES = {
    "hints": "adds derived facts to the state",
    "rules": "adds the strategy to the instructions",
    "outcomes": "adds each action's verdict and sentence to its description",
    "filter": "removes the options whose verdict is worse than the best one's",
    "shield": "replaces a fatal or bad choice by the agent's likeliest better one",
    "autopilot": "plays its own best action, whatever the agent says",
}
ON = ("hints", "outcomes")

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
    return switch if switch in ("hints", "rules") else "outcomes"


def hints(state: str, game: Game) -> str:
    return f"{state}\n{game.hints()}"


def rules(instructions: str, game: Game) -> str:
    return f"{instructions} {game.rules}"


def label_outcomes(options: Mapping[str, str], outcomes: Outcomes) -> dict[str, str]:
    return {name: with_outcome(text, outcomes[name].verdict, outcomes[name].sentence) for name, text in options.items()}


def filter_options(options: Mapping[str, str], outcomes: Outcomes) -> dict[str, str]:
    best = max(RANK[outcome.verdict] for outcome in outcomes.values())
    return {name: text for name, text in options.items() if RANK[outcomes[name].verdict] == best}


def shield(chosen: str, outcomes: Outcomes) -> list[str]:
    """The actions that may replace `chosen`. None do if it is sound, or if nothing is better."""
    rank = RANK[outcomes[chosen].verdict]
    return [name for name, o in outcomes.items() if RANK[o.verdict] > rank] if rank <= RANK["bad"] else []


def offered_options(game: Game, assist: Assist, outcomes: Outcomes | None) -> Mapping[str, str]:
    options = game.actions
    if outcomes and "outcomes" in assist:
        options = label_outcomes(options, outcomes)
    return filter_options(options, outcomes) if outcomes and "filter" in assist else options


def build_request(game: Game, assist: Assist, options: Mapping[str, str]) -> Request:
    if not isinstance(facts := game.facts(), str):
        raise PlaylensError(f"the game's facts() gave {type(facts).__name__}. Make it return text.")
    state = hints(facts, game) if "hints" in assist else facts
    return action_request(state, rules(game.goal, game) if "rules" in assist else game.goal, options)
