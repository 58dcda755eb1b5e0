"""Layers 2 to 4 of the fusion unit, and the static fusions that the paper compares it with."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

import torch
from torch import Tensor, nn


class Fused(NamedTuple):
    """The fused vector, and the gates: one column for each channel, then one for correlation."""

    output: Tensor  # (..., width)
    selection: Tensor  # (..., channels + 1), the paper's s: a softmax over the pathways
    relevance: Tensor  # (..., channels + 1), the paper's c: a sigmoid for each pathway


class Pathways(nn.Module):
    """One pathway for each channel (Layer 2), and optionally their correlation (Layer 3)."""

    def __init__(self, channel_widths: Sequence[int], width: int, correlation: bool) -> None:
        super().__init__()
        self.channels = nn.ModuleList(nn.Linear(channel, width) for channel in channel_widths)
        self.correlation = nn.Linear(len(channel_widths) * width, width) if correlation else None

    def project(self, channels: Sequence[Tensor]) -> list[Tensor]:
        """Layer 2 before its tanh. It is affine, so it may be applied before attention."""
        return [layer(channel) for layer, channel in zip(self.channels, channels, strict=True)]

    def pathways(self, projected: Sequence[Tensor]) -> list[Tensor]:
        """Each pathway's (..., width) vector, from the output of `project`."""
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
        """Fuse one (..., channel width) vector from each channel, given the (..., state width)."""
        return self.combine(self.project(channels), self.gates(state))

    def combine(self, projected: Sequence[Tensor], gate_logits: Tensor) -> Fused:
        """The rest of `forward`, given the outputs of `project` and `gates`."""
        selection_logits, relevance_logits = gate_logits.chunk(2, dim=-1)
        selection, relevance = selection_logits.softmax(dim=-1), relevance_logits.sigmoid()
        weights = (selection * relevance).unsqueeze(-1)
        output = (weights * torch.stack(self.pathways(projected), dim=-2)).sum(dim=-2)
        return Fused(output, selection, relevance)


class StaticFusion(Pathways):
    """A fixed rule over the pathways. `last` takes the correlation, or the only channel."""

    def __init__(
        self,
        channel_widths: Sequence[int],
        state_width: int,
        width: int,
        rule: Literal["sum", "max", "last"] = "sum",
        correlation: bool = True,
    ) -> None:
        super().__init__(channel_widths, width, correlation)
        self.rule = rule

    def forward(self, channels: Sequence[Tensor], state: Tensor) -> Tensor:
        return self.combine(self.project(channels), state)

    def combine(self, projected: Sequence[Tensor], _: Tensor) -> Tensor:
        paths = self.pathways(projected)
        if self.rule == "last":
            return paths[-1]
        stacked = torch.stack(paths)
        return stacked.sum(dim=0) if self.rule == "sum" else stacked.amax(dim=0)


class Concatenation(nn.Module):
    """No fusion: the channels side by side, however wide that is."""

    def __init__(self, channel_widths: Sequence[int], state_width: int, width: int) -> None:
        super().__init__()
        self.output_width = sum(channel_widths)

    def forward(self, channels: Sequence[Tensor], state: Tensor) -> Tensor:
        return torch.cat([state[..., :0], *channels], dim=-1)
