"""Tracing a default backbone, as transformers defines it, into an eight-bit ONNX graph.

This runs as a process of its own: tracing patches PyTorch for every thread, and its imports and
the float weights would otherwise stay in memory.
"""

import gc
import json
import sys
from pathlib import Path
from typing import Any

import onnx
import torch
from torch import Tensor, nn

from vidtell.backbones.export_cache import Graph
from vidtell.backbones.int8 import round_weights
from vidtell.backbones.networks import ImageNetwork, Normalise, XClipNetwork
from vidtell.backbones.spec import Extracted

_OPERATORS = Path(__file__).with_name("operators.onnxtxt")


class _Operator(nn.Module):
    """Leaves one node in the graph, for a function in `operators.onnxtxt`."""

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


def _linear(*layers: Any, name: str = "Linear") -> _Operator:
    """Linear layers side by side, so that their input is rounded once."""
    whole, scales = round_weights(torch.cat([layer.weight for layer in layers]))
    bias = torch.cat([layer.bias for layer in layers])
    return _Operator(name, whole.T.contiguous(), scales, bias, width=len(bias))


class _Attention(nn.Module):
    """Stands in for the library's unmasked self-attention."""

    def __init__(self, attention: Any) -> None:
        super().__init__()
        self.joined = _linear(attention.q_proj, attention.k_proj, attention.v_proj)
        self.attend = _Operator("Attention", width=attention.embed_dim, heads=attention.num_heads)
        self.out_proj = _linear(attention.out_proj)

    def forward(self, hidden_states: Tensor, **_: object) -> tuple[Tensor, None]:
        return self.out_proj(self.attend(self.joined(hidden_states))), None


def _use_operators(tower: Any) -> None:
    for layer in tower.encoder.layers:
        layer.mlp.fc1 = _linear(layer.mlp.fc1)
        layer.mlp.activation_fn = _Operator(tower.config.hidden_act)
        layer.mlp.fc2 = _linear(layer.mlp.fc2, name="LinearAfterGelu")
        for name, child in layer.named_children():
            if name.endswith("_attn"):
                setattr(layer, name, _Attention(child))
            elif type(child) is nn.Linear:
                setattr(layer, name, _linear(child))


def first_token_only(layer: Any) -> None:
    """Skip a last layer's work on tokens that are never read. The residual sum broadcasts."""
    for module in (layer.self_attn.out_proj, layer.layer_norm2):
        module.register_forward_pre_hook(lambda _, inputs: inputs[0][:, :1])


@torch.no_grad()
def export(graph: Graph) -> bytes:
    """A graph from 1 x steps x height x width x RGB to 1 x steps x width.

    Steps that do not see each other go through one at a time, which fixes every shape.
    """
    channel = graph.channel
    network = (XClipNetwork if channel.network == "xclip" else ImageNetwork)(graph.weights)
    _use_operators(network.tower)
    network.release_file()
    if network.whole_clips:
        first_token_only(network.tower.encoder.layers[-1])
    steps = 3 if network.whole_clips else 1
    program = torch.onnx.export(
        nn.Sequential(Normalise(channel), network).eval(),
        (torch.zeros(1, steps, channel.size, channel.size, 3, dtype=torch.uint8),),
        input_names=["pictures"],
        dynamic_shapes=({1: "steps"},) if network.whole_clips else None,
        opset_version=21,
        optimize=False,  # the runtime does it in a fraction of the time
        verbose=False,
    )
    assert program
    model = program.model_proto
    for node in model.graph.node:
        node.ClearField("metadata_props")  # megabytes of stack traces
    header = '<ir_version: 10, opset_import: ["": 21]> empty () => () {}\n'
    model.functions.extend(onnx.parser.parse_model(header + _OPERATORS.read_text()).functions)
    model.opset_import.add(domain="com.microsoft", version=1)
    content: bytes = model.SerializeToString()
    return content


def main() -> None:
    """Export what standard input lists. Standard output takes the cause of a failure."""
    gc.set_threshold(200_000)  # imports and tracing make many objects, and few die
    try:
        for channel, weights in json.load(sys.stdin):
            graph = Graph(Extracted(**channel), Path(weights))
            graph.save(export(graph))
            gc.collect()  # the trace's cycles hold the network
    except Exception as error:
        print(str(error).strip().partition("\n")[0])
        raise


if __name__ == "__main__":
    main()
