"""Modules that export to int8 ONNX operators. They can only be traced, not run in PyTorch."""

from functools import reduce
from types import SimpleNamespace
from typing import Any

import torch
from torch import Tensor, nn

# Without VNNI the processor adds pairs of byte products in 16 bits. Weights within 63 cannot
# overflow that, so every processor gives the same integers.
_WEIGHT_LIMIT = 63


class Operator(nn.Module):
    """Leaves one node in the graph, which calls a function in `operators.onnxtxt`."""

    def __init__(self, name: str, *constants: Tensor, width: int = 0, **attributes: int) -> None:
        super().__init__()
        self._name, self._width, self._attributes = name, width, attributes
        for index, constant in enumerate(constants):
            self.register_buffer(str(index), constant)

    def forward(self, inputs: Tensor) -> Tensor:
        return torch.onnx.ops.symbolic(
            f"vidtell::{self._name}",
            (inputs, *self.buffers()),
            dict(self._attributes),
            dtype=inputs.dtype,
            shape=(*inputs.shape[:-1], self._width or inputs.shape[-1]),
            version=1,
        )


def int8_linear(*layers: Any, name: str = "Linear") -> Operator:
    """Linear layers fused side by side, with a scale for each output and for each input row."""
    weight = torch.cat([layer.weight for layer in layers])
    bias = torch.cat([layer.bias for layer in layers])
    scales = weight.abs().amax(dim=1).clamp_min(1e-12) / _WEIGHT_LIMIT
    quantised = (weight / scales[:, None]).round_().to(torch.int8)
    return Operator(name, quantised.T.contiguous(), scales, bias, width=len(bias))


class _Attention(nn.Module):
    """Replaces transformers' unmasked self-attention."""

    def __init__(self, attention: Any) -> None:
        super().__init__()
        self.qkv = int8_linear(attention.q_proj, attention.k_proj, attention.v_proj)
        self.attend = Operator("Attention", width=attention.embed_dim, heads=attention.num_heads)
        self.out_proj = int8_linear(attention.out_proj)

    def forward(self, hidden_states: Tensor, **_: object) -> tuple[Tensor, None]:
        return self.out_proj(self.attend(self.qkv(hidden_states))), None


def quantise_encoder(tower: Any) -> None:
    """Replace, in place, the layers of a CLIP-style transformers encoder that has no mask."""
    for layer in tower.encoder.layers:
        layer.mlp.fc1 = int8_linear(layer.mlp.fc1)
        layer.mlp.activation_fn = Operator(tower.config.hidden_act)
        layer.mlp.fc2 = int8_linear(layer.mlp.fc2, name="LinearAfterGelu")
        for name, child in layer.named_children():
            if name.endswith("_attn"):
                setattr(layer, name, _Attention(child))
            elif type(child) is nn.Linear:
                setattr(layer, name, int8_linear(child))


class Rotation(nn.Module):
    """Multiplies each block of 64 values by a Hadamard matrix, which is orthogonal."""

    matrix: Tensor

    def __init__(self) -> None:
        super().__init__()
        factors = [torch.tensor([[1.0, 1], [1, -1]]) / 2**0.5] * 6
        self.register_buffer("matrix", reduce(torch.kron, factors))

    def forward(self, inputs: Tensor) -> Tensor:
        return (inputs.reshape(-1, len(self.matrix)) @ self.matrix).reshape(inputs.shape)


def rotated_linear(weight: Tensor, bias: Tensor | None, rotation: Rotation) -> nn.Module:
    """An int8 linear layer for networks that read text, whose activations have outliers.

    Rotating inputs and weights alike keeps their product, and spreads each outlier over its block.
    """
    bias = weight.new_zeros(len(weight)) if bias is None else bias
    return nn.Sequential(rotation, int8_linear(SimpleNamespace(weight=rotation(weight), bias=bias)))


def replace_linear_layers(network: nn.Module) -> None:
    """Make each of them a `rotated_linear`, in place."""
    rotation = Rotation()  # shared, so that the runtime rotates an input of several layers once
    for module in list(network.modules()):
        for name, child in module.named_children():
            if type(child) is nn.Linear:
                setattr(module, name, rotated_linear(child.weight, child.bias, rotation))
