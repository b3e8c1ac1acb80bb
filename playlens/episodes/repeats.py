"""A local model answers a request only once in a block."""

from collections.abc import Sequence

from playlens.agents.contract import Agent
from playlens.protocol.messages import Reply, Request

# Repeats come close together: seeds in lockstep show the same scene, and a blind agent sees only one.
MOST_REMEMBERED = 4096


class Remembering:
    def __init__(self, agent: Agent) -> None:
        self._agent, self.info = agent, agent.info
        self._replies: dict[str, Reply] = {}

    def answer(self, requests: Sequence[Request]) -> list[Reply]:
        """A request on its own is always asked, because its time is taken as the model's latency."""
        if len(requests) == 1 or requests[0].images:
            return self._agent.answer(requests)
        if len(self._replies) > MOST_REMEMBERED:
            self._replies = dict(list(self._replies.items())[MOST_REMEMBERED // 2 :])
        keys = [request.model_dump_json() for request in requests]
        if new := {key: request for key, request in zip(keys, requests, strict=True) if key not in self._replies}:
            self._replies.update(zip(new, self._agent.answer(list(new.values())), strict=True))
        return [self._replies[key] for key in keys]
