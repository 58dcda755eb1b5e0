"""What every decoder shares: its state attends over the channels, and drives their fusion."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from vidtell.architecture import Architecture
from vidtell.errors import VidtellError
from vidtell.nn.attention import Attention, KeyValues, Steps, concatenate, weighted_sum
from vidtell.nn.fusion import DynamicFusion, StaticFusion
from vidtell.nn.lexicon import Lexicon
from vidtell.nn.registry import get_system
from vidtell.options import STYLES

Dropout = Callable[[Tensor], Tensor]
"""Applies dropout to a (nodes, width) tensor."""


class Memory(NamedTuple):
    """What is computed once for a batch of clips."""

    channels: list[KeyValues]
    initial_state: Any
    weight: Tensor  # (outputs, state): every layer that reads the state, as one matrix
    bias: Tensor  # (outputs,), or (clips, outputs) with styles
    means: Tensor  # (clips, sum of widths): each channel's mean over time
    matches: Tensor | None  # (clips, text channels, vocabulary), from the lexicon


class Context(NamedTuple):
    """What a decoder read from the video, for each row."""

    fused: Tensor  # (rows, context width)
    selection: Tensor  # (rows, channels + 1), or (rows, 0) for a fusion without gates
    attention: list[Tensor]  # (rows, steps) for each attended channel


class DecoderOutput(NamedTuple):
    """The input of the output layer, for each row."""

    clips: Tensor  # (rows,)
    hidden: Tensor  # (rows, width)
    match_weights: Tensor | None  # (rows, text channels), for the lexicon's matches
    context: Context
    likely: Tensor | None = None  # tokens that a sampled softmax must include, if they are known


class FusionDecoder(nn.Module):
    """A base for decoders. A subclass adds the language model, as `generation.Decoder` says."""

    lexicon: Lexicon | None
    styles: nn.Parameter | None

    def __init__(
        self, architecture: Architecture, widths: Mapping[str, int], state_width: int
    ) -> None:
        super().__init__()
        self.architecture = architecture
        self.system = get_system(architecture.fusion)
        sizes = list(widths.values())
        attended = {"separate": sizes, "joint": [sum(sizes)], "none": []}[self.system.attention]
        self.fusion = self.system.build(attended, state_width, architecture.pathway)
        self.context_width: int = getattr(self.fusion, "output_width", architecture.pathway)
        self.attention = (
            Attention(attended, state_width, architecture.attention) if attended else None
        )
        self._built = type(self.fusion)

    @property
    def patched(self) -> bool:
        """Whether the fusion is no longer the one that `architecture` names."""
        return type(self.fusion) is not self._built or "forward" in vars(self.fusion)

    @property
    def _factorised(self) -> DynamicFusion | StaticFusion | None:
        """The fusion, if its projections may run once for a clip and not once for each token.

        That is exact for these two classes. Any other, a subclass too, has its `forward` called.
        """
        exact = type(self.fusion) in (DynamicFusion, StaticFusion) and not self.patched
        return self.fusion if exact else None  # type: ignore[return-value]

    def state_layers(self) -> list[nn.Linear]:
        """The layers that read the state, which run as one product. A subclass's own go first."""
        layers = [self.attention.query] if self.attention is not None else []
        if isinstance(fusion := self._factorised, DynamicFusion):
            layers.append(fusion.gates)
        return layers

    def add_styles(self) -> None:
        """Give each style a bias on the state layers, if the architecture has styles."""
        outputs = sum(layer.out_features for layer in self.state_layers())
        styled = self.architecture.styles
        self.styles = nn.Parameter(torch.zeros(len(STYLES), outputs)) if styled else None

    def build_memory(
        self, channels: Sequence[Steps], styles: Sequence[int], initial_state: Any
    ) -> Memory:
        """`styles` has an index for each clip, or one for all."""
        key_values = []
        if self.attention is not None:
            attended = [concatenate(channels)] if self.system.attention == "joint" else channels
            values = [channel.vectors for channel in attended]
            if (fusion := self._factorised) is not None:
                values = fusion.project(values)
            key_values = self.attention.encode(attended, values)
        weight = torch.cat([layer.weight for layer in self.state_layers()])
        bias = torch.cat([layer.bias for layer in self.state_layers()])
        if self.styles is not None:
            bias = (bias + self.styles[list(styles), : len(bias)]).expand(len(channels[0].mask), -1)
        means = [channel.mean() for channel in channels]
        matches = self.lexicon.match(means) if self.lexicon else None
        return Memory(key_values, initial_state, weight, bias, torch.cat(means, dim=1), matches)

    def attend(
        self, memory: Memory, clips: Tensor, state: Tensor, own_width: int
    ) -> tuple[Tensor, Context]:
        """The (rows, own_width) outputs of the subclass's state layers, and the fused context."""
        if self.styles is None:
            product = nn.functional.linear(state, memory.weight, memory.bias)
        else:
            product = nn.functional.linear(state, memory.weight) + memory.bias.index_select(
                0, clips
            )
        edges = [own_width, own_width + self.architecture.attention]
        own, query, gate_logits = product.tensor_split(edges, dim=1)
        attended = [self.attention(kv, clips, query) for kv in memory.channels if self.attention]
        vectors = [vector for vector, _ in attended]
        if (fusion := self._factorised) is not None:
            result = fusion.combine(vectors, gate_logits.to(state.dtype))
        else:
            result = self.fusion(vectors, state)
        fused, selection = (result, state[:, :0]) if isinstance(result, Tensor) else result[:2]
        if fused.shape[1:] != (self.context_width,) or selection.shape[1] not in (
            0,
            len(vectors) + 1,
        ):
            raise VidtellError(
                f"the fusion {self.system.name!r} must return (rows, {self.context_width}), "
                f"and any selection as (rows, {len(vectors) + 1})"
            )
        return own, Context(fused, selection.to(state.dtype), [weights for _, weights in attended])

    def add_matches(
        self, logits: Tensor, memory: Memory, output: DecoderOutput, among: Tensor | None
    ) -> Tensor:
        """The logits with the lexicon's term, if there is a lexicon."""
        if memory.matches is None or output.match_weights is None:
            return logits
        matches = memory.matches if among is None else memory.matches.index_select(2, among)
        return weighted_sum(matches, output.clips, output.match_weights).add_(logits)
