"""SigLIP, the default appearance backbone."""

from pathlib import Path
from typing import ClassVar

import torch
from torch import Tensor

from vidtell.backbones.int8 import quantise_encoder
from vidtell.backbones.networks import ImageNetwork, TextTower, pretrained
from vidtell.backbones.spec import SIGLIP, Extracted


class SiglipText(TextTower):
    exported = True
    padding: ClassVar = {"length": 64, "pad_id": 1}  # it was trained to pool the 64th token

    def __init__(self, channel: Extracted, weights: Path) -> None:
        from transformers import SiglipTextModel

        super().__init__(channel, weights)
        self.tower, _ = pretrained(SiglipTextModel, weights)

    def forward(self, tokens: Tensor) -> Tensor:
        pooled: Tensor = self.tower(input_ids=tokens[:, 0]).pooler_output
        return pooled[:, None]

    def quantise(self) -> Tensor:
        quantise_encoder(self.tower)
        return torch.zeros(1, 1, self.padding["length"], dtype=torch.int64)


class Siglip(ImageNetwork):
    preset = SIGLIP
    exported = True
    text_tower = SiglipText

    def quantise(self) -> Tensor:
        quantise_encoder(self.tower)
        return torch.zeros(1, 1, self.channel.size, self.channel.size, 3, dtype=torch.uint8)
