"""For the quick commands: an agent that is asked each request only once, also after a stop."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from playlens.agents.contract import Agent, weights_of
from playlens.agents.journal import Journal, digest_of
from playlens.agents.metered import metered
from playlens.protocol.messages import Reply, Request, fault_in_reply


class AskedOnce(Agent):
    """An answer keeps the time that it first took. An agent that samples is held to its first draw."""

    checks_replies = True

    def __init__(self, agent: Agent, path: Path | None) -> None:
        self._agent, self._journal = metered(agent), Journal(path) if path else None
        self._known = self._journal.replies if self._journal else {}
        self.info, self.lockstep = agent.info, agent.lockstep
        self._who = repr([agent.info.spec, weights_of(agent.info)])

    def fits(self, request: Request) -> bool:
        return self._agent.fits(request)

    def answer(self, requests: Sequence[Request]) -> list[Reply]:
        keys, known = [digest_of(self._who, request) for request in requests], self._known
        new = {
            key: request
            for key, request in zip(keys, requests, strict=True)
            if key not in known or fault_in_reply(request, known[key])
        }
        replies = self._agent.answer_each(list(new.values()), partial(self._keep, list(new))) if new else []
        fresh = dict(zip(new, replies, strict=True))
        return [fresh.get(key) or known[key] for key in keys]

    def _keep(self, keys: list[str], place: int, reply: Reply) -> None:
        # Its failed tries count once, and its time stays that of a batch.
        self._known[keys[place]] = reply = replace(reply, batch=reply.batch or len(keys), retries=0)
        if self._journal:
            self._journal.note(keys[place], reply)
