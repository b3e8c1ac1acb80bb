"""`lm:` on a CPU, beside transformers' own pass in float32 and beside the machine's rate of matrix products."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import torch
from transformers import AutoModelForCausalLM

import playlens
from benchmarks.deciders import requests_from_play
from benchmarks.measuring import Row, at_least, interleaved, medians
from benchmarks.reading import LARGE
from playlens.agents.local.checkpoints import quieten
from playlens.agents.local.devices import cpu_has_bfloat16
from playlens.agents.local.lean_layers import linear

REQUESTS = 6
#: The shape of the products that give the machine's rate. There are enough that their weights do not stay in its cache.
TOKENS, WIDTH, MLP_WIDTH, PRODUCTS = 200, 2048, 8192, 16


@torch.inference_mode()
def against(plain: torch.nn.Module, dtype: str, least: float, folder: Path) -> Iterator[Row]:
    ours, requests = playlens.load_agent(f"lm:{LARGE}", device="cpu", dtype=dtype), requests_from_play(folder)
    x = torch.randn(TOKENS, WIDTH).to(getattr(torch, dtype))
    maps = [linear(torch.randn(MLP_WIDTH, WIDTH).to(x.dtype)) for _ in range(PRODUCTS)]
    tokens = {repr(request): ours.answer([request])[0].response.usage.input_tokens for request in requests[:REQUESTS]}
    peers = {
        "ours": lambda request: ours.answer([request]),
        "plain": lambda request: plain(torch.arange(tokens[repr(request)])[None], use_cache=False, logits_to_keep=1),
        "products": lambda request: [product(x) for product in maps],
    }
    times = interleaved(peers, requests[:REQUESTS])
    our_s, plain_s, products_s = medians(times)
    detail = f"{our_s:.2f} against {plain_s:.2f} s; {np.median(list(tokens.values())):.0f} tokens"
    yield at_least(f"SmolLM2-1.7B in {dtype}, against plain float32", plain_s / our_s, "×", least, detail)
    weights = sum(weight.numel() for weight in plain.model.layers.parameters())
    our_rate = 2 * weights * sum(tokens.values()) / sum(times["ours"])
    machine_rate = 2 * TOKENS * WIDTH * MLP_WIDTH * PRODUCTS / products_s
    detail = f"{our_rate / 1e9:.0f} of {machine_rate / 1e9:.0f} GFLOP/s"
    yield at_least(
        f"SmolLM2-1.7B in {dtype}, share of the product rate", 100 * our_rate / machine_rate, "%", 80, detail
    )


def lm(folder: Path) -> Iterator[Row]:
    quieten()
    plain = AutoModelForCausalLM.from_pretrained(LARGE, dtype=torch.float32)
    if cpu_has_bfloat16():
        yield from against(plain, "bfloat16", 3, folder / "bfloat16")
    yield from against(plain, "float32", 1.3, folder / "float32")
