"""From prompts to one score per option, for playing and training alike."""

from collections.abc import Callable, Sequence
from typing import Any

import torch
from strands_decider.modeling import PointerHead

from playlens.agents.local.prompts import Prompt, padded

# Finite, so that a zero target times its log-probability is still zero.
MASKED = -1e9

#: Token ids [rows, length] and positions [rows, reads] to the hidden states there [rows, reads, width].
Reader = Callable[[torch.Tensor, torch.Tensor], torch.Tensor]


def plain_reader(torso: Any) -> Reader:
    """The torso's own forward pass: slower than ours, and right for every architecture."""

    def read(ids: torch.Tensor, positions: torch.Tensor) -> torch.Tensor:
        return at_positions(torso(input_ids=ids, use_cache=False).last_hidden_state, positions)

    return read


def at_positions(hidden: torch.Tensor, positions: torch.Tensor) -> torch.Tensor:
    return hidden.gather(1, positions[..., None].expand(-1, -1, hidden.shape[-1]))


def as_tensors(prompts: Sequence[Prompt], device: str) -> tuple[torch.Tensor, torch.Tensor]:
    """The token ids, and the positions to read: the decision mark, then the end of each option."""
    ids = padded([prompt.state + prompt.question for prompt in prompts])
    positions = padded([[p.length - 1, *(len(p.state) + end for end in p.option_ends)] for p in prompts])
    return torch.tensor(ids, device=device), torch.tensor(positions, device=device)


def option_logits(head: Any, hidden: torch.Tensor, prompts: Sequence[Prompt]) -> torch.Tensor:
    """[rows, most options], with the places past a row's own options masked."""
    hidden = hidden.float()
    counts = [len(prompt.options) for prompt in prompts]
    width = max(counts)
    logits = head(hidden[:, 0], hidden[:, 1:]) if isinstance(head, PointerHead) else head(hidden[:, 0])[:, :width]
    if min(counts) == width:
        return logits
    beyond = torch.arange(width, device=hidden.device) >= torch.tensor(counts, device=hidden.device)[:, None]
    return logits.masked_fill(beyond, MASKED)
