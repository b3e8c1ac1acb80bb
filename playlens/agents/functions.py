"""Agents made from Python code: a plain function, or a user's own class."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

from playlens.agents.contract import Agent, AgentInfo
from playlens.errors import InputError, UserCodeError, summarise
from playlens.protocol.messages import Reply, Request, fault_in_reply, make_reply, options_of
from playlens.usercode import source_hash

Policy = Callable[[Any, Any, dict[str, str]], Mapping[str, float]]


class FunctionAgent:
    """Calls `policy(state, instructions, options)` for each question, with `images=` too if it takes that."""

    #: A batch saves it nothing, so its episodes run one at a time on one game.
    lockstep = False

    def __init__(self, policy: Policy, spec: str) -> None:
        self.policy = policy
        self.info = AgentInfo(spec)
        self._takes_images = False
        with suppress(TypeError, ValueError):
            self._takes_images = "images" in inspect.signature(policy).parameters

    def open_eyes(self) -> str | None:
        """A baseline reads no state, so a picture takes nothing from it."""
        sees = self._takes_images or not self.info.spec.startswith("py:")
        return None if sees else "its function has no parameter `images`"

    def answer(self, requests: Sequence[Request]) -> list[Reply]:
        return [self._answer(request) for request in requests]

    def _answer(self, request: Request) -> Reply:
        if request.images and (reason := self.open_eyes()):
            return Reply(error=f"it cannot see pictures: {reason}", refused=True)
        policy = partial(self.policy, images=request.images) if self._takes_images else self.policy  # type: ignore[call-arg]
        given = {name: policy(request.state, q.instructions, options_of(q)) for name, q in request.questions.items()}
        return make_reply(request, given, self.info.spec)


class UsersAgent:
    """Someone's own agent, whose replies are checked and whose exceptions are shown with their traceback."""

    def __init__(self, agent: Any, spec: str) -> None:
        self._agent = agent
        info = getattr(agent, "info", None)
        info = info if isinstance(info, AgentInfo) else AgentInfo(spec)
        code = agent.policy if isinstance(agent, FunctionAgent) else type(agent)
        self.info = replace(info, revision=info.revision or source_hash(code))
        self.lockstep = getattr(agent, "lockstep", True)

    def open_eyes(self) -> str | None:
        """A class gets the whole request, with its `images`."""
        return self._agent.open_eyes() if isinstance(self._agent, FunctionAgent) else None

    def answer(self, requests: Sequence[Request]) -> list[Reply]:
        try:
            replies = self._agent.answer(requests)
        except (Exception, SystemExit) as error:
            raise UserCodeError(summarise(error)) from error
        return replies if isinstance(self._agent, FunctionAgent) else _checked(requests, replies)


def users_agent(target: Any, spec: str) -> Agent:
    """From a function, an agent, or an agent's class."""
    if isinstance(target, type):
        try:
            target = target()
        except Exception as error:
            raise UserCodeError(f"creating {spec} failed: {summarise(error)}.") from error
    if hasattr(target, "answer"):
        return UsersAgent(target, spec)
    if callable(target):
        return UsersAgent(FunctionAgent(target, spec), spec)
    raise InputError(f"{spec} is not an agent. Give a function (state, instructions, options), or an Agent class.")


def _checked(requests: Sequence[Request], replies: Any) -> list[Reply]:
    if not (isinstance(replies, list | tuple) and len(replies) == len(requests)) or not all(
        isinstance(reply, Reply) for reply in replies
    ):
        return [Reply(error="its answer() must return a list with one Reply per request")] * len(requests)
    return [
        Reply(error=fault, refused=reply.refused) if (fault := fault_in_reply(request, reply)) else _timed_by_us(reply)
        for request, reply in zip(requests, replies, strict=True)
    ]


def _timed_by_us(reply: Reply) -> Reply:
    """A wrapper of one of our agents hands on that agent's time, which leaves out its own."""
    return reply if reply.ms is None else replace(reply, ms=None)
