"""Attention, fusion and the decoders: tensors in, tensors out."""

from vidtell.nn.fusion import DynamicFusion, Fused, StaticFusion
from vidtell.nn.registry import register_fusion

__all__ = ["DynamicFusion", "Fused", "StaticFusion", "register_fusion"]
