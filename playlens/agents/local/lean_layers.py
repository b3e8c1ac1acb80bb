"""The layers of the lean forward pass: Llama's and Qwen3.5's, with all that is constant done at load."""

from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

from playlens.agents.local.readout import at_positions

#: What a layer keeps of the tokens it has read: keys and values, or a convolution's tail and a recurrent state.
Memory = tuple[Tensor, Tensor]

# For a smaller matrix, a call to oneDNN costs more than it saves.
PACKED_FROM_WEIGHTS = 100_000


class Linear:
    """Several linear maps of one input as one, with the norm's gain before them folded in."""

    def __init__(self, *weights: Tensor, gain: Tensor | None = None) -> None:
        weight = torch.cat(weights)
        if gain is not None:
            weight = (weight.float() * gain).to(weight.dtype)
        self._packed = (
            weight.device.type == "cpu"
            and weight.dtype == torch.float32
            and weight.numel() >= PACKED_FROM_WEIGHTS
            and torch.backends.mkldnn.is_available()
        )
        # A private op, but oneDNN otherwise repacks the weight on every call. The check at load guards it.
        self._weight = torch.ops.mkldnn._reorder_linear_weight(weight, 64) if self._packed else weight

    def __call__(self, x: Tensor) -> Tensor:
        if self._packed:
            return torch.ops.mkldnn._linear_pointwise(x, self._weight, None, "none", [], "")
        return functional.linear(x, self._weight)

    def plus(self, x: Tensor, residual: Tensor) -> Tensor:
        if self._packed:
            return torch.ops.mkldnn._linear_pointwise.binary(x, residual, self._weight, None, "add")
        return functional.linear(x, self._weight).add_(residual)

    def silu(self, x: Tensor) -> Tensor:
        if self._packed:
            return torch.ops.mkldnn._linear_pointwise(x, self._weight, None, "swish", [], "")
        return functional.silu(functional.linear(x, self._weight), inplace=True)

    def times(self, x: Tensor, factor: Tensor) -> Tensor:
        if self._packed:
            return torch.ops.mkldnn._linear_pointwise.binary(x, factor, self._weight, None, "mul")
        return functional.linear(x, self._weight).mul_(factor)


def normalised(x: Tensor, eps: float) -> Tensor:
    """RMS norm without its gain."""
    if x.device.type != "cpu" or x.dtype != torch.float32:
        return functional.rms_norm(x, x.shape[-1:], eps=eps)
    # On the CPU, rms_norm makes three passes over x where this makes two.
    return x * torch.linalg.vector_norm(x, dim=-1, keepdim=True).square_().div_(x.shape[-1]).add_(eps).rsqrt_()


def gain_of(norm: Any) -> Tensor:
    # Qwen3.5 stores each gain as its distance from one.
    return norm.weight.float() + (type(norm).__name__ == "Qwen3_5RMSNorm")


class Attention:
    def __init__(self, source: Any, gain: Tensor, rotated: int, eps: float) -> None:
        size = self._size = source.head_dim
        self._gated, self._eps = hasattr(source, "q_norm"), eps
        self._kv_heads = source.k_proj.out_features // size
        self._heads = source.o_proj.in_features // size
        # With each rotated pair side by side, the rotation is one complex product.
        order = [i for pair in zip(range(rotated // 2), range(rotated // 2, rotated), strict=True) for i in pair]
        order += range(rotated, size)
        queries = source.q_proj.weight.unflatten(0, (self._heads, -1))
        keys = source.k_proj.weight.unflatten(0, (self._kv_heads, size))
        parts = [queries[:, order], keys[:, order], source.v_proj.weight[None], queries[:, size:]]
        self._project = Linear(*(part.flatten(0, 1) for part in parts), gain=gain)
        self.out = Linear(source.o_proj.weight)
        if self._gated:
            gains = [gain_of(source.q_norm)[order]] * self._heads + [gain_of(source.k_norm)[order]] * self._kv_heads
            self._head_gains = torch.stack(gains)

    def __call__(self, x: Tensor, rotation: Tensor, past: Memory | None) -> tuple[Tensor, Memory]:
        rows, length, _ = x.shape
        heads, turned = self._heads, self._heads + self._kv_heads
        projected = self._project(x).view(rows, length, -1, self._size)
        pairs = projected[:, :, :turned].float()
        if self._gated:
            pairs = normalised(pairs, self._eps) * self._head_gains
        pairs = torch.view_as_real(torch.view_as_complex(pairs.unflatten(-1, (-1, 2))) * rotation)
        queries, keys = pairs.flatten(3).to(x.dtype).transpose(1, 2).split((heads, self._kv_heads), 1)
        values = projected[:, :, turned : turned + self._kv_heads].transpose(1, 2)
        mask = None
        if past:
            keys, values = (
                torch.cat([old.expand(rows, -1, -1, -1), new], 2) for old, new in zip(past, (keys, values), strict=True)
            )
            mask = torch.ones(length, keys.shape[2], dtype=torch.bool, device=x.device).tril(keys.shape[2] - length)
        mixed = functional.scaled_dot_product_attention(
            queries, keys, values, mask, is_causal=mask is None, enable_gqa=heads != self._kv_heads
        ).transpose(1, 2)
        if self._gated:
            mixed = mixed * projected[:, :, -heads:].sigmoid()
        return mixed.reshape(rows, length, -1), (keys, values)


class DeltaNet:
    def __init__(self, source: Any, gain: Tensor, eps: float) -> None:
        from transformers.models.qwen3_5 import modeling_qwen3_5

        # transformers binds this name to the fused kernel when flash-linear-attention is installed.
        self._rule = modeling_qwen3_5.torch_chunk_gated_delta_rule
        inputs = (source.in_proj_qkv, source.in_proj_z, source.in_proj_b, source.in_proj_a)
        self._project = Linear(*(module.weight for module in inputs), gain=gain)
        self._widths = [module.out_features for module in inputs]
        self._qkv_widths = [source.key_dim, source.key_dim, source.value_dim]
        self._key_size, self._value_size, self._eps = source.head_k_dim, source.head_v_dim, eps
        self._taps = source.conv1d.weight[:, 0].T.float().contiguous()
        self._decay, self._step_bias = -source.A_log.float().exp(), source.dt_bias.float()
        self.out = Linear(source.out_proj.weight, gain=source.norm.weight.float().repeat(source.num_v_heads))

    def __call__(self, x: Tensor, rotation: Tensor, past: Memory | None) -> tuple[Tensor, Memory]:
        rows, length, _ = x.shape
        qkv, gate, beta, step = self._project(x).split(self._widths, -1)
        reach = len(self._taps) - 1
        tail = past[0].expand(rows, -1, -1) if past else qkv.new_zeros(rows, reach, qkv.shape[-1])
        window = torch.cat([tail, qkv], 1)
        convolved = window[:, reach:] * self._taps[reach]
        for tap in range(reach):
            convolved.addcmul_(window[:, tap : tap + length], self._taps[tap])
        queries, keys, values = functional.silu(convolved, inplace=True).to(x.dtype).split(self._qkv_widths, -1)
        # On the CPU, shorter chunks waste less on padding and on the triangular solve.
        chunks = {"chunk_size": 32} if x.device.type == "cpu" else {}
        mixed, state = self._rule(
            queries.unflatten(-1, (-1, self._key_size)),
            keys.unflatten(-1, (-1, self._key_size)),
            values.unflatten(-1, (-1, self._value_size)),
            g=self._decay * functional.softplus(step.float() + self._step_bias),
            beta=beta.sigmoid(),
            initial_state=past[1].expand(rows, -1, -1, -1).contiguous() if past else None,
            output_final_state=True,
            use_qk_l2norm_in_kernel=True,
            **chunks,
        )
        return normalised(mixed, self._eps).flatten(2).mul_(functional.silu(gate)), (window[:, length:].clone(), state)


class Block:
    def __init__(self, source: Any, rotated: int, eps: float) -> None:
        gain = gain_of(source.input_layernorm)
        recurrent = hasattr(source, "linear_attn")
        self._mixer = (
            DeltaNet(source.linear_attn, gain, eps) if recurrent else Attention(source.self_attn, gain, rotated, eps)
        )
        gain = gain_of(source.post_attention_layernorm)
        self._gate, self._up = (
            Linear(source.mlp.gate_proj.weight, gain=gain),
            Linear(source.mlp.up_proj.weight, gain=gain),
        )
        self._down, self._eps = Linear(source.mlp.down_proj.weight), eps

    def __call__(self, x: Tensor, rotation: Tensor, past: Memory | None, only: Tensor | None) -> tuple[Tensor, Memory]:
        """With `only`, the output is computed at those positions alone."""
        mixed, memory = self._mixer(normalised(x, self._eps), rotation, past)
        if only is not None:
            x, mixed = at_positions(x, only), at_positions(mixed, only)
        x = self._mixer.out.plus(mixed, x)
        normal = normalised(x, self._eps)
        return self._down.plus(self._up.times(normal, self._gate.silu(normal)), x), memory
