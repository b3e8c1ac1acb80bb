"""Agents with no model: chance, and code alone."""

from collections.abc import Mapping
from typing import Any

from playlens.agents.functions import Policy
from playlens.protocol.labels import RANK, any_label
from playlens.protocol.messages import Probabilities


def uniform(state: Any, instructions: Any, options: Mapping[str, str]) -> Probabilities:
    return _spread(options, list(options))


def parrot(state: Any, instructions: Any, options: Mapping[str, str]) -> Probabilities:
    """Follow the best label, and never read the state."""
    ranks = {name: RANK[any_label(text) or "neutral"] for name, text in options.items()}
    best = max(ranks.values())
    return _spread(options, [name for name, rank in ranks.items() if rank == best])


def constant(action: str) -> Policy:
    def policy(state: Any, instructions: Any, options: Mapping[str, str]) -> Probabilities:
        # The filter assist may have removed it.
        return _spread(options, [action] if action in options else list(options))

    return policy


def _spread(options: Mapping[str, str], favoured: list[str]) -> Probabilities:
    return dict.fromkeys(options, 0.0) | dict.fromkeys(favoured, 1 / len(favoured))
