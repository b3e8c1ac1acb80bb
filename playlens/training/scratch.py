"""A pocket-sized decider from nothing: a small Llama torso under the official pointer head."""

from collections.abc import Sequence

import numpy as np
import torch
from strands_decider.modeling import StrandsDeciderConfig, StrandsDeciderModel
from strands_decider.prompting import render_question, render_state
from torch import nn
from transformers import LlamaConfig, LlamaModel

from playlens.training.examples import Example
from playlens.training.vocabulary import Quantity, learn_tokenizer

WIDTH, LAYERS, HEADS, MLP_WIDTH, POINTER_WIDTH = 96, 4, 4, 256, 64
WINDOW = 4096
RAMPS = 24


class SmoothEmbedding(nn.Module):
    """An embedding in which a number's vector is a piecewise linear function of its value.

    What is learnt about 137 px then holds for 138 px. It exists only in training: `baked` gives the
    plain table that is saved.
    """

    def __init__(self, tokens: int, quantities: Sequence[Quantity]) -> None:
        super().__init__()
        # Each token is a weighted sum of rows: one of its own, and for numbers one per ramp.
        rows = np.arange(tokens)[:, None].repeat(1 + RAMPS, 1)
        weights = np.zeros(rows.shape, np.float32)
        weights[:, 0] = 1
        for number, quantity in enumerate(quantities):
            first = tokens + number * (1 + RAMPS)
            edges = np.unique(np.quantile([*quantity.seen, 0, max(quantity.values)], np.linspace(0, 1, RAMPS + 1)))
            ramps = np.clip((np.array(quantity.values)[:, None] - edges[:-1]) / np.diff(edges), 0, 1)
            rows[quantity.token_ids] = first + np.arange(1 + RAMPS)
            weights[quantity.token_ids, 1 : len(edges)] = (ramps - 0.5) * 2 / np.sqrt(len(edges))
        used, compact = np.unique(rows, return_inverse=True)
        self.register_buffer("rows", torch.from_numpy(compact.reshape(rows.shape)), persistent=False)
        self.register_buffer("mix", torch.from_numpy(weights), persistent=False)
        self.table = nn.Parameter(torch.randn(len(used), WIDTH) * 0.3)

    def forward(self, ids: torch.Tensor) -> torch.Tensor:
        distinct, places = ids.unique(return_inverse=True)
        vectors = nn.functional.embedding_bag(
            self.rows[distinct], self.table, per_sample_weights=self.mix[distinct], mode="sum"
        )
        return nn.functional.embedding(places, vectors)

    def baked(self) -> nn.Embedding:
        return nn.Embedding.from_pretrained(self(torch.arange(len(self.rows), device=self.rows.device)).detach())


def new_decider(examples: Sequence[Example]) -> StrandsDeciderModel:
    tokenizer, quantities = learn_tokenizer(text for example in examples for text in _texts(example))
    torso = LlamaModel(
        LlamaConfig(
            vocab_size=len(tokenizer),
            hidden_size=WIDTH,
            intermediate_size=MLP_WIDTH,
            num_hidden_layers=LAYERS,
            num_attention_heads=HEADS,
            max_position_embeddings=WINDOW,
            # Prompts are tens of tokens long, so the rotations are spent on short distances.
            rope_parameters={"rope_type": "default", "rope_theta": 500.0},
            initializer_range=0.05,
            bos_token_id=None,
            eos_token_id=None,
        )
    )
    torso.set_input_embeddings(SmoothEmbedding(len(tokenizer), quantities))
    config = StrandsDeciderConfig(
        head_type="pointer",
        pointer_dim=POINTER_WIDTH,
        use_lora=False,
        torch_dtype="float32",
        max_length=WINDOW,
    )
    return StrandsDeciderModel(config, torso, tokenizer)


def _texts(example: Example) -> list[str]:
    """The example's text, with its options in both orders so that any option may have any number."""
    forward = render_question(example.question)
    backward = render_question(example.question, option_order=range(forward.n_slots)[::-1])
    return [render_state(example.state), forward.text, backward.text]
