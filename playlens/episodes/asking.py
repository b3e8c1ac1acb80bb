"""Putting requests to an agent, timing it, and checking what comes back."""

import time
from collections.abc import Sequence
from dataclasses import dataclass

from playlens.agents.contract import Agent
from playlens.protocol.messages import ACTION, Probabilities, Reply, Request, fault_in_reply, probabilities_of

# The choice is made from the rounded figures, so that a replay holds all that decided it.
DECIMALS = 6


@dataclass(frozen=True)
class Answer:
    """What an episode needs of a reply. `ms` is the whole call, which held `batch` requests."""

    probabilities: Probabilities | None = None
    ms: float | None = None
    batch: int | None = None
    tokens: int | None = None
    truncated: bool = False
    error: str | None = None


def checked_replies(agent: Agent, requests: Sequence[Request]) -> list[Reply]:
    """One reply per request, each either a whole and valid response or an error."""
    replies = agent.answer(requests)
    if not (isinstance(replies, list | tuple) and len(replies) == len(requests)) or not all(
        isinstance(reply, Reply) for reply in replies
    ):
        return [Reply(error="its answer() must return a list with one Reply per request")] * len(requests)
    return [
        Reply(error=fault) if (fault := fault_in_reply(request, reply)) else reply
        for request, reply in zip(requests, replies, strict=True)
    ]


def consult(agent: Agent, requests: Sequence[Request]) -> list[Answer]:
    started = time.perf_counter()
    replies = checked_replies(agent, requests)
    ms = round((time.perf_counter() - started) * 1000, 3)
    answers = []
    for reply in replies:
        if reply.response is None:
            answers.append(Answer(None, ms, len(requests), error=reply.error))
            continue
        exact = probabilities_of(reply.response.answers[ACTION])
        probabilities = {option: round(p, DECIMALS) for option, p in exact.items()}
        answers.append(Answer(probabilities, ms, len(requests), reply.response.usage.input_tokens, reply.truncated))
    return answers
