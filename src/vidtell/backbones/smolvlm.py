"""SmolVLM2's vision tower, which turns a key frame into the tokens that its decoder reads."""

from pathlib import Path

import torch
from torch import Tensor

from vidtell.backbones.int8 import quantise_encoder
from vidtell.backbones.networks import Network, pretrained
from vidtell.backbones.spec import SMOLVLM, Extracted


class SmolVlmVision(Network):
    """A frame's 64 image tokens, flattened into one vector."""

    preset = SMOLVLM
    exported = True

    def __init__(self, channel: Extracted, weights: Path) -> None:
        from transformers import AutoModel

        super().__init__(channel, weights)
        model, _ = pretrained(AutoModel, weights, dtype=torch.float32)
        self.tower, self.connector = model.vision_model, model.connector

    def embed(self, pixels: Tensor) -> Tensor:
        # A frame fills the canvas, so the library's padding logic, which cannot be traced, is moot.
        embeddings = self.tower.embeddings
        patches = embeddings.patch_embedding(pixels.flatten(0, 1)).flatten(2).mT
        states = self.tower.encoder(inputs_embeds=patches + embeddings.position_embedding.weight)
        tokens: Tensor = self.connector(self.tower.post_layernorm(states.last_hidden_state))
        return tokens.flatten(1)

    def quantise(self) -> Tensor:
        quantise_encoder(self.tower)
        return torch.zeros(1, 1, self.channel.size, self.channel.size, 3, dtype=torch.uint8)
