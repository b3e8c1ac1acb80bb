"""Agents made from plain functions: the baselines, and a user's own."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from playlens.agents.contract import AgentInfo
from playlens.errors import UserCodeError, summarise
from playlens.protocol.messages import (
    Probabilities,
    Reply,
    Request,
    fault_in_probabilities,
    make_response,
    options_of,
)
from playlens.protocol.verdicts import RANK, any_verdict
from playlens.usercode import source_hash

Policy = Callable[[Any, Any, dict[str, str]], Mapping[str, float]]


class FunctionAgent:
    """Calls `policy(state, instructions, options)` for each question."""

    #: A batch saves it nothing, so its episodes run one at a time on one game.
    lockstep = False

    def __init__(self, policy: Policy, spec: str) -> None:
        self.policy = policy
        self.info = AgentInfo(spec)

    def answer(self, requests: Sequence[Request]) -> list[Reply]:
        return [self._answer(request) for request in requests]

    def _answer(self, request: Request) -> Reply:
        answers = {}
        for name, question in request.questions.items():
            probabilities = self.policy(request.state, question.instructions, options_of(question))
            if fault := fault_in_probabilities(question, probabilities):
                return Reply(error=fault)
            answers[name] = {option: float(p) for option, p in probabilities.items()}
        return Reply(make_response(request, answers, self.info.spec))


class UsersAgent:
    """Someone's own agent, whose exceptions are shown with their traceback."""

    def __init__(self, agent: Any, spec: str) -> None:
        self._agent = agent
        info = getattr(agent, "info", None)
        info = info if isinstance(info, AgentInfo) else AgentInfo(spec)
        code = agent.policy if isinstance(agent, FunctionAgent) else type(agent)
        self.info = replace(info, revision=info.revision or source_hash(code))
        self.lockstep = getattr(agent, "lockstep", True)

    def answer(self, requests: Sequence[Request]) -> list[Reply]:
        try:
            return self._agent.answer(requests)
        except (Exception, SystemExit) as error:
            raise UserCodeError(summarise(error)) from error


def uniform(state: Any, instructions: Any, options: Mapping[str, str]) -> Probabilities:
    return _spread(options, list(options))


def parrot(state: Any, instructions: Any, options: Mapping[str, str]) -> Probabilities:
    """Follow the best verdict word, and never read the state."""
    ranks = {name: RANK[any_verdict(text) or "neutral"] for name, text in options.items()}
    best = max(ranks.values())
    return _spread(options, [name for name, rank in ranks.items() if rank == best])


def constant(action: str) -> Policy:
    def policy(state: Any, instructions: Any, options: Mapping[str, str]) -> Probabilities:
        # The filter assist may have removed it.
        return _spread(options, [action] if action in options else list(options))

    return policy


def _spread(options: Mapping[str, str], favoured: list[str]) -> Probabilities:
    return dict.fromkeys(options, 0.0) | dict.fromkeys(favoured, 1 / len(favoured))
