"""Agents that are a plain function, and our baselines, which are such functions."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from functools import partial
from typing import Any

from playlens.agents.contract import Agent, AgentInfo
from playlens.protocol.labels import RANK, any_label
from playlens.protocol.messages import Probabilities, Reply, Request, make_reply, options_of

#: After `constant:`, these name a place in the list of options, for games whose legal moves change.
PLACES = {"@first": 0, "@last": -1}

Policy = Callable[[Any, Any, dict[str, str]], Mapping[str, float]]


class FunctionAgent(Agent):
    """Calls `policy(state, instructions, options)` for each question, with `images=` too if it takes that."""

    lockstep = False
    checks_replies = True

    def __init__(self, policy: Policy, spec: str) -> None:
        self.policy = policy
        self.info = AgentInfo(spec)
        self._takes_images = False
        with suppress(TypeError, ValueError):
            self._takes_images = "images" in inspect.signature(policy).parameters

    def prepare_for_pictures(self) -> str | None:
        return None if self._takes_images else "its function has no parameter `images`"

    def answer(self, requests: Sequence[Request]) -> list[Reply]:
        return [self._answer(request) for request in requests]

    def _answer(self, request: Request) -> Reply:
        if request.images and (reason := self.prepare_for_pictures()):
            return Reply(error=f"it cannot see pictures: {reason}", refused=True)
        policy = partial(self.policy, images=request.images) if self._takes_images else self.policy  # type: ignore[call-arg]
        given = {name: policy(request.state, q.instructions, options_of(q)) for name, q in request.questions.items()}
        return make_reply(request, given, self.info.spec)


class Baseline(FunctionAgent):
    """An agent with no model: chance, or code alone."""

    repeatable = True

    def prepare_for_pictures(self) -> str | None:
        """A baseline reads no state, so a picture takes nothing from it."""
        return None


def names_baseline(spec: str) -> bool:
    """Return whether a replay's spec is one of our agents with no model, whose answers anyone can check."""
    return spec in ("random", "parrot") or (spec.startswith("constant:") and spec != "constant:")


def baseline(spec: str) -> Baseline:
    return Baseline({"random": uniform, "parrot": parrot}.get(spec) or constant(spec.partition(":")[2]), spec)


def uniform(state: Any, instructions: Any, options: Mapping[str, str]) -> Probabilities:
    return _spread(options, list(options))


def parrot(state: Any, instructions: Any, options: Mapping[str, str]) -> Probabilities:
    """Follow the best label, and never read the state."""
    ranks = {name: RANK[any_label(text) or "neutral"] for name, text in options.items()}
    best = max(ranks.values())
    return _spread(options, [name for name, rank in ranks.items() if rank == best])


def constant(action: str) -> Policy:
    def policy(state: Any, instructions: Any, options: Mapping[str, str]) -> Probabilities:
        if action in PLACES and action not in options:
            return _spread(options, [list(options)[PLACES[action]]])
        # The filter assist may have removed it, or the rules may forbid it now.
        return _spread(options, [action] if action in options else list(options))

    return policy


def _spread(options: Mapping[str, str], favoured: list[str]) -> Probabilities:
    return dict.fromkeys(options, 0.0) | dict.fromkeys(favoured, 1 / len(favoured))
