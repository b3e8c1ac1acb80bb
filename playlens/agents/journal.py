"""A paid agent's answers, kept as they arrive, so that an episode can be played again without asking again."""

import threading
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from hashlib import blake2b
from itertools import cycle
from pathlib import Path

from pydantic import TypeAdapter

from playlens.agents.contract import Agent
from playlens.protocol.messages import Reply, Request, fault_in_reply

_LINE = TypeAdapter(tuple[str, Reply])


def digest_of(who: str, request: Request) -> str:
    return blake2b(f"{who} {request.model_dump_json()}".encode(), digest_size=10).hexdigest()


class Journal:
    """The answers of one episode. It is no cache: a request that comes twice has two answers, as a server may vary."""

    def __init__(self, path: Path) -> None:
        self._path, self._lock = path, threading.Lock()
        self._asked: Counter[str] = Counter()
        self.replies: dict[str, Reply] = {}
        for line in path.read_bytes().splitlines() if path.exists() else ():
            # A kill may have cut the last line.
            with suppress(ValueError):
                key, self.replies[key] = _LINE.validate_json(line)

    def look_up(self, who: str, request: Request) -> tuple[str, Reply | None]:
        """Return the key of this asking, and its answer if that is here."""
        digest = digest_of(who, request)
        with self._lock:
            self._asked[digest] += 1
            key = f"{digest}.{self._asked[digest]}"
        reply = self.replies.pop(key, None)
        return key, None if reply is None or fault_in_reply(request, reply) else reply

    def note(self, key: str, reply: Reply) -> None:
        with self._lock:
            self._path.parent.mkdir(parents=True, exist_ok=True)
            with self._path.open("ab") as file:
                file.write(b"\n" + _LINE.dump_json((key, reply)))


class Journalled(Agent):
    """A paid agent whose requests take turns among these journals."""

    def __init__(self, agent: Agent, journals: Sequence[Journal]) -> None:
        self._agent, self._journals, self.info, self.concurrency = agent, journals, agent.info, agent.concurrency
        # Once a user's code has changed, its earlier answers are another agent's.
        self._who = " ".join(filter(None, [agent.info.spec, agent.info.revision, agent.info.read]))

    def answer(self, requests: Sequence[Request]) -> list[Reply]:
        journals = [journal for _, journal in zip(requests, cycle(self._journals))]
        found = [journal.look_up(self._who, request) for journal, request in zip(journals, requests, strict=True)]
        missing = [index for index, (_, reply) in enumerate(found) if reply is None]

        def note(place: int, reply: Reply) -> None:
            journals[missing[place]].note(found[missing[place]][0], reply)

        new = iter(self._agent.answer_each([requests[index] for index in missing], note))
        return [reply or next(new) for _, reply in found]


def with_journal(agent: Agent, path: Path) -> Agent:
    """Keep the agent's answers in `path`, if they are paid for."""
    return Journalled(agent, [Journal(path)]) if agent.paid else agent
