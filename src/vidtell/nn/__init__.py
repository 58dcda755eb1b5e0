"""Attention, fusion, the decoder and its search: tensors in, tensors out."""

from vidtell.nn.fusion import DynamicFusion, Fused
from vidtell.nn.lstm import Decoder

__all__ = ["Decoder", "DynamicFusion", "Fused"]
