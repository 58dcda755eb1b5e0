"""X-CLIP, the default motion backbone, in which a clip's frames pass messages to each other."""

from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from vidtell.backbones.export_cache import Traceable
from vidtell.backbones.int8 import quantise_encoder, replace_linear_layers
from vidtell.backbones.networks import Network, TextTower, pretrained
from vidtell.backbones.spec import XCLIP, Extracted


class XClipText(TextTower):
    """Its attention is causal, so a text needs no padding."""

    exported = True

    def __init__(self, channel: Extracted, weights: Path) -> None:
        from transformers import XCLIPModel

        super().__init__(channel, weights)
        model, _ = pretrained(XCLIPModel, weights)
        self.tower, self.projection = model.text_model, model.text_projection

    def forward(self, tokens: Tensor) -> Tensor:
        projected: Tensor = self.projection(self.tower(input_ids=tokens[:, 0]).pooler_output)
        return projected[:, None]

    @classmethod
    def for_export(cls, weights: Path, settings: dict[str, Any]) -> Traceable:
        tower = cls(Extracted(**settings), weights).eval()
        replace_linear_layers(tower)
        example = torch.ones(1, 1, 5, dtype=torch.int64)
        return Traceable(tower, {"input": example}, ({2: torch.export.Dim("tokens", max=64)},))


class XClip(Network):
    preset = XCLIP
    whole_clips = True
    exported = True
    text_tower = XClipText

    def __init__(self, channel: Extracted, weights: Path) -> None:
        from transformers import XCLIPModel

        super().__init__(channel, weights)
        model, _ = pretrained(XCLIPModel, weights)  # the unused parts are mapped, never read
        self.tower, self.projection = model.vision_model, model.visual_projection

    def embed(self, pixels: Tensor) -> Tensor:
        # The messages carry no position, so the tower takes clips of any length.
        for layer in self.tower.encoder.layers:
            layer.num_frames = pixels.shape[1]
        pooled = self.tower(pixel_values=pixels.flatten(0, 1)).pooler_output
        projected: Tensor = self.projection(pooled)
        return projected

    def quantise(self) -> Tensor:
        quantise_encoder(self.tower)
        self.skip_unpooled_tokens()
        return torch.zeros(1, 3, self.channel.size, self.channel.size, 3, dtype=torch.uint8)

    def skip_unpooled_tokens(self) -> None:
        """Only the last layer's first token is read. The residual sum broadcasts over the rest."""
        last = self.tower.encoder.layers[-1]
        for module in (last.self_attn.out_proj, last.layer_norm2):
            module.register_forward_pre_hook(lambda _, inputs: inputs[0][:, :1])
