"""What playlens needs from an agent."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import PureWindowsPath
from typing import Protocol, runtime_checkable
from urllib.parse import urlsplit

from playlens.protocol.messages import Reply, Request

# The official config refuses unknown keys, so what we know of a checkpoint's training goes beside it.
TRAINING_RECORD = "playlens_training.json"


@dataclass(frozen=True)
class AgentInfo:
    """What a replay's header records. `spec` holds no secret and no home folder."""

    spec: str
    model: str | None = None
    revision: str | None = None
    device: str | None = None
    dtype: str | None = None
    #: The games that it was trained on, and the first and last seed used for that.
    trained_on: tuple[str, ...] = ()
    training_seeds: tuple[int, int] | None = None
    #: False when the agent only names an option, so its 100% means nothing.
    probabilities: bool = True

    @property
    def name(self) -> str:
        """A short name to show. It is never a local path."""
        kind, _, target = self.spec.partition(":")
        if kind in ("http", "https", "chat"):
            address = self.spec.removeprefix("chat:")
            return PureWindowsPath(self.model).name if self.model else urlsplit(address).netloc
        if kind == "py":
            return target.rpartition(":")[2]
        return PureWindowsPath(target if kind in ("decider", "lm") else self.spec).name or kind


@runtime_checkable
class Agent(Protocol):
    """A function of the request alone: it keeps no memory of a game, and gives one Reply per request.

    What `load_agent` returns has checked its replies: each is a whole and valid response, or an error.
    """

    info: AgentInfo

    def answer(self, requests: Sequence[Request]) -> list[Reply]: ...


HUMAN = AgentInfo("human")
