"""Attention, fusion, the decoder and its search: tensors in, tensors out."""

from vidtell.nn.decoder import Decoder
from vidtell.nn.fusion import DynamicFusion, Fused

__all__ = ["Decoder", "DynamicFusion", "Fused"]
