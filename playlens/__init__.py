"""Watch decider models play games, and see who is really playing: the model or the code.

The names in `__all__` are public. Everything else may change.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

import gymnasium

if TYPE_CHECKING:
    from playlens.agents.contract import Agent, AgentInfo
    from playlens.agents.specs import load_agent
    from playlens.audits.auditing import audit
    from playlens.audits.comparison import Comparison, compare
    from playlens.audits.findings import Audit
    from playlens.audits.probing import probe
    from playlens.audits.server.serving import serve
    from playlens.errors import PlaylensError
    from playlens.games.check import check_game
    from playlens.games.contract import Game, Marker, Outcome
    from playlens.protocol.messages import Reply, Request, make_response
    from playlens.replays.recording import record
    from playlens.replays.rendering import render
    from playlens.replays.summary import Recording
    from playlens.replays.verification import verify
    from playlens.training.train import train
    from playlens.window.playing import play
    from playlens.window.viewer import watch

__all__ = [
    "Agent",
    "AgentInfo",
    "Audit",
    "Comparison",
    "Game",
    "Marker",
    "Outcome",
    "PlaylensError",
    "Recording",
    "Reply",
    "Request",
    "audit",
    "check_game",
    "compare",
    "load_agent",
    "make_response",
    "play",
    "probe",
    "record",
    "render",
    "serve",
    "train",
    "verify",
    "watch",
]

# Each is imported on first use, so that `playlens --help` and a baseline's run start at once.
_HOMES = {
    "agents.contract": ["Agent", "AgentInfo"],
    "agents.specs": ["load_agent"],
    "audits.auditing": ["audit"],
    "audits.comparison": ["Comparison", "compare"],
    "audits.findings": ["Audit"],
    "audits.probing": ["probe"],
    "audits.server.serving": ["serve"],
    "errors": ["PlaylensError"],
    "games.check": ["check_game"],
    "games.contract": ["Game", "Marker", "Outcome"],
    "protocol.messages": ["Reply", "Request", "make_response"],
    "replays.recording": ["record"],
    "replays.rendering": ["render"],
    "replays.summary": ["Recording"],
    "replays.verification": ["verify"],
    "training.train": ["train"],
    "window.playing": ["play"],
    "window.viewer": ["watch"],
}

gymnasium.register("playlens/TRex-v1", "playlens.games.trex.game:TRex")
gymnasium.register("playlens/Platformer-v1", "playlens.games.platformer.game:Platformer")
gymnasium.register("playlens/Doom-v1", "playlens.games.doom.game:Doom")


def __getattr__(name: str) -> Any:
    for module, names in _HOMES.items():
        if name in names:
            return getattr(import_module(f"playlens.{module}"), name)
    raise AttributeError(f"module 'playlens' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
