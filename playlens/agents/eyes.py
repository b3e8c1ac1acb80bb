"""Whether an agent can see a picture. One that cannot would play blind without a word."""

from playlens.agents.contract import Agent
from playlens.errors import InputError


def check_sight(agent: Agent) -> None:
    """An agent may have `open_eyes()`, which gets it ready for pictures and returns why it cannot see, if so."""
    if reason := getattr(agent, "open_eyes", lambda: None)():
        raise InputError(f"{agent.info.name} cannot see pictures: {reason}. Use a text view, or another agent.")
