"""An agent on its own thread."""

import threading
from concurrent.futures import Future
from queue import SimpleQueue

from playlens.agents.contract import Agent
from playlens.agents.remote.retries import retries_allowed
from playlens.episodes.answer import Answer, consult
from playlens.errors import PlaylensError, summarise
from playlens.protocol.messages import Request


class Thinker:
    """The thread is a daemon, so a hung agent cannot keep the program from ending."""

    def __init__(self, agent: Agent) -> None:
        self._agent = agent
        self._jobs: SimpleQueue[tuple[Request, bool, Future[Answer]] | None] = SimpleQueue()
        threading.Thread(target=self._work, daemon=True, name="playlens-agent").start()

    def submit(self, request: Request, live: bool) -> Future[Answer]:
        future: Future[Answer] = Future()
        self._jobs.put((request, live, future))
        return future

    def close(self) -> None:
        self._jobs.put(None)

    def _work(self) -> None:
        while job := self._jobs.get():
            request, live, future = job
            # A retried answer would be about a scene that is long gone.
            retries_allowed.set(not live)
            try:
                future.set_result(consult(self._agent, [request])[0])
            except BaseException as error:
                future.set_result(Answer(error=(isinstance(error, PlaylensError) and str(error)) or summarise(error)))
