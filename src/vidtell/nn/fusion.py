"""Layers 2 to 4 of the fusion unit, and the static fusions that the paper compares it with."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

import torch
from torch import Tensor, nn

from vidtell.nn.dense import Dense


class Fused(NamedTuple):
    """The fused vector, and the gates: one value for each channel, then one for correlation."""

    output: Tensor
    selection: Tensor
    """The paper's s: which pathway to use. It sums to one."""
    relevance: Tensor
    """The paper's c: how much each pathway matters at all, from 0 to 1."""


class Pathways(nn.Module):
    """One pathway for each channel (Layer 2), and optionally their correlation (Layer 3)."""

    def __init__(self, channel_widths: Sequence[int], width: int, correlation: bool) -> None:
        super().__init__()
        self.channels = nn.ModuleList(nn.Linear(channel, width) for channel in channel_widths)
        self.correlation = Dense(len(channel_widths) * width, width) if correlation else None

    def project(self, channels: Sequence[Tensor]) -> list[Tensor]:
        """Layer 2 before its tanh. It is linear, so it may be applied before attention."""
        return [layer(channel) for layer, channel in zip(self.channels, channels, strict=True)]

    def pathways(self, projected: Sequence[Tensor]) -> list[Tensor]:
        paths = [channel.tanh() for channel in projected]
        if self.correlation is not None:
            paths.append(self.correlation(torch.cat(paths, dim=-1)).tanh())
        return paths


class DynamicFusion(Pathways):
    """Task-Driven Dynamic Fusion (Eq. 12-15) of any number of channels, for any decoder.

    Args:
        channel_widths: the width of each channel's vector.
        state_width: the width of the decoder state that drives the gates.
        width: the width of each pathway, and of the output.
    """

    def __init__(self, channel_widths: Sequence[int], state_width: int, width: int) -> None:
        super().__init__(channel_widths, width, correlation=True)
        self.gates = nn.Linear(state_width, 2 * (len(channel_widths) + 1))

    def forward(self, channels: Sequence[Tensor], state: Tensor) -> Fused:
        """Fuse one vector from each channel. All tensors share their leading dimensions."""
        return self.combine(self.project(channels), self.gates(state))

    def combine(self, projected: Sequence[Tensor], gates: Tensor) -> Fused:
        """The rest of `forward`, for a decoder that works out `project` and `gates` itself."""
        choosing, weighing = gates.chunk(2, dim=-1)
        selection, relevance = choosing.softmax(dim=-1), weighing.sigmoid()
        weights = (selection * relevance).unsqueeze(-1)
        output = (weights * torch.stack(self.pathways(projected), dim=-2)).sum(dim=-2)
        return Fused(output, selection, relevance)


class StaticFusion(Pathways):
    """A fixed rule over the pathways. `last` is the correlation, or the only channel."""

    def __init__(
        self,
        channel_widths: Sequence[int],
        width: int,
        rule: Literal["sum", "max", "last"],
        correlation: bool,
    ) -> None:
        super().__init__(channel_widths, width, correlation)
        self.rule = rule

    def combine(self, projected: Sequence[Tensor]) -> Tensor:
        paths = self.pathways(projected)
        if self.rule == "last":
            return paths[-1]
        stacked = torch.stack(paths)
        return stacked.sum(dim=0) if self.rule == "sum" else stacked.amax(dim=0)
