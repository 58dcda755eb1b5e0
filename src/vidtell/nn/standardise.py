"""Feature normalisation, which puts any backbone's vectors on one scale."""

import torch
from torch import Tensor, nn


class Standardiser(nn.Module):
    """L2-normalise, subtract the training mean, and divide by one scalar standard deviation."""

    mean: Tensor
    spread: Tensor

    def __init__(self, width: int) -> None:
        super().__init__()
        self.register_buffer("mean", torch.zeros(width))
        self.register_buffer("spread", torch.ones(()))

    def fit(self, mean: Tensor) -> None:
        """Set it from the mean of unit vectors, which also fixes their variance."""
        self.mean.copy_(mean)
        self.spread.copy_(((1 - mean.square().sum()).clamp_min(1e-6) / len(mean)).sqrt())

    def forward(self, vectors: Tensor) -> Tensor:
        return (nn.functional.normalize(vectors, dim=-1) - self.mean) / self.spread
