"""Temporal attention (Eq. 8-10), for each channel on its own."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn


class Steps(NamedTuple):
    """One channel of a batch of clips."""

    vectors: Tensor
    """Clips x steps x width."""
    mask: Tensor
    """Clips x steps: False for padding."""

    def mean(self) -> Tensor:
        weights = self.mask.unsqueeze(-1)
        return (self.vectors * weights).sum(dim=1) / weights.sum(dim=1)


class Attended(NamedTuple):
    """One channel, projected once for all the words, captions and beams of each clip."""

    keys: Tensor
    values: Tensor
    padding: Tensor


class Attention(nn.Module):
    """`query` (W_h) and `score` (W_a) are shared; each channel has its own `keys` (W_v)."""

    def __init__(self, channel_widths: Sequence[int], state_width: int, width: int) -> None:
        super().__init__()
        self.query = nn.Linear(state_width, width)
        self.keys = nn.ModuleList(nn.Linear(w, width, bias=False) for w in channel_widths)
        self.score = nn.Linear(width, 1, bias=False)

    def prepare(self, channels: Sequence[Steps], values: Sequence[Tensor]) -> list[Attended]:
        return [
            Attended(keys(channel.vectors), value.to(channel.vectors.dtype), ~channel.mask)
            for keys, channel, value in zip(self.keys, channels, values, strict=True)
        ]

    def forward(self, channel: Attended, clips: Tensor, query: Tensor) -> tuple[Tensor, Tensor]:
        """The weighted sum of values, and the weights, for rows that belong to `clips`."""
        hidden = channel.keys.index_select(0, clips).add_(query.unsqueeze(1)).tanh_()
        scores = self.score(hidden).squeeze(-1).to(channel.values.dtype)
        weights = scores.masked_fill(channel.padding[clips], -torch.inf).softmax(dim=1)
        return weighted_sum(channel.values, clips, weights), weights


def weighted_sum(values: Tensor, clips: Tensor, weights: Tensor) -> Tensor:
    """For each row, the sum of its clip's values, without a copy of them for each row."""
    length = values.shape[1]
    steps = clips.unsqueeze(1) * length + torch.arange(length, device=clips.device)
    return nn.functional.embedding_bag(
        steps, values.flatten(0, 1), mode="sum", per_sample_weights=weights
    )


def concatenate(channels: Sequence[Steps]) -> Steps:
    """Join channels side by side, stretching each clip's shorter ones to its longest."""
    lengths = [channel.mask.sum(dim=1, keepdim=True) for channel in channels]
    longest = torch.stack(lengths).amax(dim=0)
    places = torch.arange(max(c.mask.shape[1] for c in channels), device=longest.device)
    stretched = []
    for channel, length in zip(channels, lengths, strict=True):
        steps = torch.minimum(places * length // longest, length - 1)
        stretched.append(channel.vectors.take_along_dim(steps.unsqueeze(-1), dim=1))
    return Steps(torch.cat(stretched, dim=-1), places < longest)
