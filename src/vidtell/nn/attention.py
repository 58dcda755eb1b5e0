"""Additive temporal attention (Eq. 8-10), over each channel separately."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn


class Steps(NamedTuple):
    """One channel of a batch of clips, padded to a common length."""

    vectors: Tensor  # (clips, steps, width)
    mask: Tensor  # (clips, steps), False for padding

    def mean(self) -> Tensor:
        weights = self.mask.unsqueeze(-1)
        return (self.vectors * weights).sum(dim=1) / weights.sum(dim=1)


class KeyValues(NamedTuple):
    """One channel's projections, computed once and shared by all of a clip's tokens and beams."""

    keys: Tensor  # (clips, steps, attention)
    values: Tensor  # (clips, steps, width)
    padding: Tensor  # (clips, steps), True for padding


class Attention(nn.Module):
    """`query` (W_h) and `score` (W_a) are shared; each channel has its own `keys` (W_v)."""

    def __init__(self, channel_widths: Sequence[int], state_width: int, width: int) -> None:
        super().__init__()
        self.query = nn.Linear(state_width, width)
        self.keys = nn.ModuleList(nn.Linear(w, width, bias=False) for w in channel_widths)
        self.score = nn.Linear(width, 1, bias=False)

    def encode(self, channels: Sequence[Steps], values: Sequence[Tensor]) -> list[KeyValues]:
        return [
            KeyValues(keys(channel.vectors), value.to(channel.vectors.dtype), ~channel.mask)
            for keys, channel, value in zip(self.keys, channels, values, strict=True)
        ]

    def forward(self, channel: KeyValues, clips: Tensor, query: Tensor) -> tuple[Tensor, Tensor]:
        """The context (rows, width) and weights (rows, steps). `clips` gives each row's clip."""
        hidden = channel.keys.index_select(0, clips).add_(query.unsqueeze(1)).tanh_()
        scores = self.score(hidden).squeeze(-1).to(channel.values.dtype)
        weights = scores.masked_fill(channel.padding[clips], -torch.inf).softmax(dim=1)
        return weighted_sum(channel.values, clips, weights), weights


def weighted_sum(values: Tensor, clips: Tensor, weights: Tensor) -> Tensor:
    """`(weights[..., None] * values[clips]).sum(1)`, without copying the values for each row."""
    length = values.shape[1]
    steps = clips.unsqueeze(1) * length + torch.arange(length, device=clips.device)
    return nn.functional.embedding_bag(
        steps, values.flatten(0, 1), mode="sum", per_sample_weights=weights
    )


def concatenate(channels: Sequence[Steps]) -> Steps:
    """Join channels along their width, upsampling each clip's shorter ones to its longest."""
    lengths = [channel.mask.sum(dim=1, keepdim=True) for channel in channels]
    longest = torch.stack(lengths).amax(dim=0)
    positions = torch.arange(max(c.mask.shape[1] for c in channels), device=longest.device)
    upsampled = []
    for channel, length in zip(channels, lengths, strict=True):
        steps = torch.minimum(positions * length // longest, length - 1)
        upsampled.append(channel.vectors.take_along_dim(steps.unsqueeze(-1), dim=1))
    return Steps(torch.cat(upsampled, dim=-1), positions < longest)
