"""What every agent behind a URL shares: concurrency, and a count of use."""

import threading
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor

from playlens.agents.contract import AgentInfo
from playlens.agents.remote.address import Address
from playlens.agents.remote.retries import retries_allowed
from playlens.errors import PlaylensError
from playlens.protocol.messages import Reply, Request, action_request

# A PNG of 64 × 64, since some vision models refuse anything smaller.
GREY_SQUARE = (
    "iVBORw0KGgoAAAANSUhEUgAAAEAAAABACAAAAACPAi4CAAAAK0lEQVRYw+3MMREAAAgEoNfkRjeEmwcBqMlNRyAQCAQCgUAgEAgE"
    "AsHzYAFAdAEAmH6OfgAAAABJRU5ErkJggg=="
)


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

    def open_eyes(self) -> str | None:
        """A server may refuse a picture, or drop it without a word, which shows in the tokens that it reads."""
        plain, pictured = (action_request("A test.", "Choose.", {"yes": "", "no": ""}, i) for i in ((), [GREY_SQUARE]))
        without, with_picture = (self.ask(request, retry=True) for request in (plain, pictured))
        if without.response is None:
            raise PlaylensError(f"{self.info.spec} does not answer: {without.error}.")
        if with_picture.response is None:
            return f"its server refused one ({with_picture.error})"
        tokens = (with_picture.response.usage.input_tokens, without.response.usage.input_tokens)
        return "its server reads no more tokens with one than without" if 0 < tokens[0] == tokens[1] else None

    def count(self, tokens: int) -> None:
        with self._counting:
            self.requests_used += 1
            self.tokens_used += tokens
