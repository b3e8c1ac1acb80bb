"""What every agent behind a URL shares: concurrency, and a count of use."""

import threading
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor

from playlens.agents.contract import AgentInfo
from playlens.agents.remote.address import Address
from playlens.agents.remote.retries import retries_allowed
from playlens.protocol.messages import Reply, Request


class NetworkAgent:
    """Sends a batch concurrently, `limit` requests at a time."""

    info: AgentInfo

    def __init__(self, address: Address) -> None:
        self.address = address
        self.requests_used = self.tokens_used = 0
        self._counting = threading.Lock()
        self._pool = ThreadPoolExecutor(address.limit, thread_name_prefix="playlens-request")

    def ask(self, request: Request, retry: bool) -> Reply:
        raise NotImplementedError

    def answer(self, requests: Sequence[Request]) -> list[Reply]:
        retry = retries_allowed.get()
        if len(requests) == 1:
            return [self.ask(requests[0], retry)]
        return list(self._pool.map(lambda request: self.ask(request, retry), requests))

    def count(self, tokens: int) -> None:
        with self._counting:
            self.requests_used += 1
            self.tokens_used += tokens
