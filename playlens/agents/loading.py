"""Loading an agent, and saying what it used."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

from playlens.agents.contract import Agent, AgentInfo
from playlens.agents.functions import users_agent
from playlens.agents.hardware import Hardware
from playlens.agents.kinds import KINDS, AgentLike, parse_spec, public_spec
from playlens.options import with_options

log = logging.getLogger("playlens")


class Usage(NamedTuple):
    """What a remote agent was asked, which its owner may pay for."""

    requests: int = 0
    tokens: int = 0
    #: Spent waiting for it.
    seconds: float = 0

    @classmethod
    def of(cls, agent: Agent) -> "Usage":
        return cls(*(getattr(agent, f"{name}_used", 0) for name in cls._fields))

    def since(self, earlier: "Usage") -> "Usage":
        return Usage(self.requests - earlier.requests, self.tokens - earlier.tokens, self.seconds - earlier.seconds)

    def plus(self, more: "Usage") -> "Usage":
        return Usage(self.requests + more.requests, self.tokens + more.tokens, self.seconds + more.seconds)

    def report(self, spec: str) -> None:
        if self.requests:
            log.info(f"{spec} used {self.requests:,} requests and {self.tokens:,} tokens.")


@with_options(Hardware)
def load_agent(agent: AgentLike = "pocket", **options: Any) -> Agent:
    """Load an agent once, to pass to several calls or to ask directly with `answer(requests)`."""
    return load_on(Hardware.parse(options), agent)


def load_on(hardware: Hardware, agent: AgentLike) -> Agent:
    if isinstance(agent, str):
        spec = parse_spec(agent)
        return KINDS[spec.kind].load(spec, hardware)
    if type(agent).__module__.startswith("playlens.") and isinstance(agent, Agent):
        return agent
    return users_agent(agent, public_spec(agent))


def announce(info: AgentInfo) -> None:
    if info.device:
        log.info(f"{info.name} runs on {info.device}, in {info.dtype}.")


@contextmanager
def agent_in_use(agent: AgentLike, hardware: Hardware) -> Iterator[Agent]:
    """Load an agent for one job, and say afterwards what a remote one used, even if the job failed."""
    loaded = load_on(hardware, agent)
    announce(loaded.info)
    before = Usage() if isinstance(agent, str) else Usage.of(loaded)
    try:
        yield loaded
    finally:
        Usage.of(loaded).since(before).report(loaded.info.spec)
