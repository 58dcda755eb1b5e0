"""SmolVLM2's frozen language model: transformers' own network, run over a tree of tokens."""

from collections.abc import Callable
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import torch
from safetensors import safe_open
from torch import Tensor, nn

from vidtell.backbones.export_cache import Graph, Traceable, load_sessions
from vidtell.backbones.int8 import Rotation, replace_linear_layers, rotated_linear
from vidtell.backbones.networks import pretrained
from vidtell.backbones.spec import SMOLVLM
from vidtell.hardware import Hardware, returning_freed_memory
from vidtell.hub import fetch

WIDTH = 960
IMAGE_TOKEN = 49190
EMPTY_PAST = torch.zeros(32, 2, 5, 0, 64)
"""The key-value cache: (layers, keys and values, heads, length, head width)."""


def _attention(
    module: Any, query: Tensor, key: Tensor, value: Tensor, mask: Tensor, **given: Any
) -> tuple[Tensor, None]:
    """Grouped-query attention with the cache as a plain tensor, which can be an ONNX input."""
    given["present"].append(torch.cat([key, value]))
    past, (_, heads, length, width) = given["past"][module.layer_idx], key.shape
    keys, values = torch.cat([past[0], key[0]], dim=1), torch.cat([past[1], value[0]], dim=1)
    groups = (query * given["scaling"]).reshape(heads, -1, length, width)
    weights = (groups @ keys.mT.unsqueeze(1) + mask).softmax(dim=-1)
    return (weights @ values.unsqueeze(1)).reshape(1, -1, length, width).transpose(1, 2), None


class Transformer(nn.Module):
    def __init__(self, weights: Path) -> None:
        from transformers import AttentionInterface, AutoModel

        super().__init__()
        AttentionInterface.register("vidtell", _attention)
        self.model = pretrained(AutoModel, weights, dtype=torch.float32)[0].text_model
        self.model.config._attn_implementation = "vidtell"

    def forward(
        self, tokens: Tensor, image: Tensor, positions: Tensor, mask: Tensor, past: Tensor
    ) -> tuple[Tensor, Tensor]:
        """The (new, width) last hidden states of new `tokens`, and their keys and values.

        The rows of `image` replace the image tokens. `mask` is (new, past + new), and additive.
        """
        is_image = tokens == IMAGE_TOKEN
        rows = (is_image.long().cumsum(0) - 1).clamp_min(0)
        text = self.model.embed_tokens(tokens).to(image.dtype)
        present: list[Tensor] = []
        output = self.model(
            inputs_embeds=torch.where(is_image[:, None], image[rows], text)[None],
            position_ids=positions[None],
            attention_mask=mask[None, None],
            use_cache=False,
            past=past,
            present=present,
        )
        return output.last_hidden_state[0], torch.stack(present)

    @classmethod
    def for_export(cls, weights: Path, settings: dict[str, Any]) -> Traceable:
        network = cls(weights).eval()
        replace_linear_layers(network)
        network.model.embed_tokens.half()
        inputs = {
            "tokens": torch.arange(3),
            "image": torch.zeros(64, WIDTH),
            "positions": torch.arange(3),
            "mask": torch.zeros(3, 10),
            "past": torch.zeros(*EMPTY_PAST.shape[:3], 7, EMPTY_PAST.shape[4]),
        }
        dynamic = ({0: "new"}, None, {0: "new"}, {0: "new", 1: "all"}, {3: "past"})
        return Traceable(network, inputs, dynamic)


class OutputLayer(nn.Module):
    def __init__(self, weights: Path) -> None:
        super().__init__()
        with safe_open(weights / "model.safetensors", "pt") as file:
            self.weight = nn.Parameter(file.get_tensor("lm_head.weight"), requires_grad=False)

    def forward(self, hidden: Tensor) -> Tensor:
        return nn.functional.linear(hidden, self.weight)

    @classmethod
    def for_export(cls, weights: Path, settings: dict[str, Any]) -> Traceable:
        layer = rotated_linear(cls(weights).weight, None, Rotation()).eval()
        return Traceable(layer, {"hidden": torch.zeros(3, WIDTH)}, ({0: "rows"},))


def _fetch_weights() -> Path:
    return fetch([(SMOLVLM.backbone, SMOLVLM.revision)], SMOLVLM.files)[0]


class LanguageModel:
    """Loads on first use: in ONNX Runtime for int8, or else in PyTorch. It gives float32."""

    def __init__(self, hardware: Hardware) -> None:
        self.hardware = hardware

    def states(self, *inputs: Tensor) -> list[Tensor]:
        """As `Transformer.forward`."""
        return self._networks[0](*inputs)

    def logits(self, hidden: Tensor) -> Tensor:
        """(rows, vocabulary), without gradients."""
        return self._networks[1](hidden.float())[0]

    @cached_property
    def output_weight(self) -> Tensor:
        """(vocabulary, width), for training."""
        return OutputLayer(_fetch_weights()).weight.data.to(self.hardware.device)

    def __deepcopy__(self, _: object) -> "LanguageModel":
        return self  # it is frozen, so copies of a decoder share it

    def warm_up(self) -> None:
        _ = self._networks

    def close(self) -> None:
        vars(self).pop("_networks", None)

    @cached_property
    @returning_freed_memory()
    def _networks(self) -> list[Callable[..., list[Tensor]]]:
        classes, hardware = (Transformer, OutputLayer), self.hardware
        graphs = [Graph(c, _fetch_weights, {"revision": SMOLVLM.revision}) for c in classes]
        sessions = load_sessions(graphs) if hardware.precision == "int8" else [None, None]
        return [
            partial(_run_session, session)
            if session
            else partial(_run_module, network(_fetch_weights()).to(hardware.device, hardware.dtype))
            for network, session in zip(classes, sessions, strict=True)
        ]


def _run_session(session: Any, *inputs: Tensor) -> list[Tensor]:
    names = (given.name for given in session.get_inputs())
    feed = {name: x.detach().contiguous().numpy() for name, x in zip(names, inputs, strict=True)}
    return [torch.from_numpy(output) for output in session.run(None, feed)]


@torch.no_grad()
def _run_module(module: nn.Module, *inputs: Tensor) -> list[Tensor]:
    weight = next(module.parameters())
    with torch.autocast(weight.device.type, enabled=False):
        outputs = module(
            *(x.to(weight if x.is_floating_point() else weight.device) for x in inputs)
        )
    return [output.float() for output in ([outputs] if isinstance(outputs, Tensor) else outputs)]
