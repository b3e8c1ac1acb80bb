"""Requests that arrive while the agent is busy are answered together."""

import asyncio
import contextvars
import logging
from concurrent.futures import ThreadPoolExecutor

from playlens.agents.contract import Agent
from playlens.agents.remote.address import Address
from playlens.errors import PlaylensError, UserCodeError, summarise
from playlens.protocol.messages import Reply, Request

MAX_BATCH = 32

log = logging.getLogger("playlens")


class Batcher:
    def __init__(self, agent: Agent) -> None:
        self._agent = agent
        # A remote agent gains nothing from a batch, where everyone would wait for the slowest.
        address = getattr(agent, "address", None)
        self._threads, self._most = (address.limit, 1) if isinstance(address, Address) else (1, MAX_BATCH)
        self._pool = ThreadPoolExecutor(self._threads, thread_name_prefix="playlens-serve")
        self._waiting: list[tuple[Request, asyncio.Future[Reply]]] = []
        self._busy = 0
        # The caller's limit on requests holds on the pool's threads too.
        self._context = contextvars.copy_context()

    async def answer(self, request: Request) -> Reply:
        future: asyncio.Future[Reply] = asyncio.get_running_loop().create_future()
        self._waiting.append((request, future))
        self._dispatch()
        return await future

    def _dispatch(self) -> None:
        if not self._waiting or self._busy >= self._threads:
            return
        batch, self._waiting = self._waiting[: self._most], self._waiting[self._most :]
        self._busy += 1

        def deliver(finished: asyncio.Future[list[Reply]]) -> None:
            self._busy -= 1
            for (_, future), reply in zip(batch, finished.result(), strict=True):
                if not future.done():
                    future.set_result(reply)
            self._dispatch()

        requests = [request for request, _ in batch]
        work = asyncio.get_running_loop().run_in_executor(self._pool, self._context.copy().run, self._replies, requests)
        work.add_done_callback(deliver)

    def _replies(self, requests: list[Request]) -> list[Reply]:
        try:
            return self._agent.answer(requests)
        except Exception as error:
            if len(requests) > 1:
                # One client's request must not fail the others'.
                return [self._replies([request])[0] for request in requests]
            cause = error.__cause__ if isinstance(error, UserCodeError) else None
            reason = str(error) if isinstance(error, PlaylensError) else summarise(error)
            log.warning(f"{self._agent.info.spec} raised {reason}.", exc_info=cause, extra={"once": reason})
            return [Reply(error=reason)]
