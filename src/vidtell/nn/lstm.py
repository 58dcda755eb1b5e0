"""The LSTM decoder (Eq. 1-7) that all of the paper's systems share."""

from collections.abc import Collection, Mapping, Sequence
from typing import Literal, NamedTuple, get_args

import torch
from torch import Tensor, nn

from vidtell.architecture import Architecture
from vidtell.nn.attention import Attended, Attention, Steps, concatenate, weighted_sum
from vidtell.nn.dense import Dense, linear
from vidtell.nn.fusion import DynamicFusion, StaticFusion
from vidtell.nn.lexicon import Lexicon
from vidtell.nn.prefixes import Prefixes
from vidtell.options import Style

# Each static system's rule, and whether it has a correlation pathway.
_STATIC: dict[str, tuple[Literal["sum", "max", "last"], bool]] = {
    "appearance": ("last", False),
    "motion": ("last", False),
    "con": ("last", True),
    "sum-2": ("sum", False),
    "max-2": ("max", False),
    "sum-3": ("sum", True),
    "max-3": ("max", True),
}

STYLES: tuple[Style, ...] = get_args(Style)
"""In the order of their numbers. The first is the default."""

State = list[Tensor]
"""h and c of each LSTM layer, bottom first, with one row for each caption or beam."""


class Memory(NamedTuple):
    """What is worked out once for a batch of clips."""

    channels: list[Attended]
    start: State
    weight: Tensor
    bias: Tensor
    """Every layer that reads the top hidden state, joined to make one matrix product.

    With styles, the bias has a row for each clip.
    """
    matches: Tensor | None
    """Clips x channels x words, from the lexicon."""


class Step(NamedTuple):
    clips: Tensor
    hidden: Tensor
    fused: Tensor
    selection: Tensor
    """Rows x pathways. Systems without a gate have no columns."""
    attention: list[Tensor]
    """Rows x steps, for each attended channel."""


class Readout(NamedTuple):
    """All that the vocabulary layer needs, for each row."""

    hidden: Tensor
    clips: Tensor
    trust: Tensor | None
    """The weight of each channel's matches."""


class Decoder(nn.Module):
    """Predicts each next word from standardised channels, fused as `architecture.fusion` says.

    Args:
        worded: the channels that a lexicon can cover.
    """

    def __init__(
        self,
        architecture: Architecture,
        widths: Mapping[str, int],
        words: int,
        worded: Collection[str] = (),
    ) -> None:
        super().__init__()
        self.architecture = shape = architecture
        sizes = list(widths.values())
        self.fusion: DynamicFusion | StaticFusion | None = None
        attended, fused = sizes, shape.pathway
        if shape.fusion == "tddf":
            self.fusion = DynamicFusion(sizes, shape.hidden, fused)
        elif shape.fusion in _STATIC:
            self.fusion = StaticFusion(sizes, fused, *_STATIC[shape.fusion])
        else:
            attended = [sum(sizes)] if shape.fusion == "ta" else []
            fused = sum(attended)
        self.attention = Attention(attended, shape.hidden, shape.attention) if attended else None

        self.initial = nn.Linear(sum(sizes), 2 * shape.layers * shape.hidden)
        gates = 4 * shape.hidden  # input, forget, output, candidate
        self.embedding = nn.Embedding(words, shape.embedding)
        self.from_word = Dense(shape.embedding, gates, bias=False)
        self.from_video = Dense(fused, gates, bias=False) if fused else None
        self.from_below = Dense(shape.hidden, gates, bias=False) if shape.layers == 2 else None
        self.recurrent = nn.ModuleList(nn.Linear(shape.hidden, gates) for _ in range(shape.layers))
        self.readout = Dense(shape.hidden + fused + shape.embedding, shape.embedding)
        self.vocabulary = None if shape.tie_words else nn.Linear(shape.embedding, words, bias=False)
        self.word_bias = nn.Parameter(torch.zeros(words))
        nn.init.normal_(self.embedding.weight, std=shape.embedding**-0.5)
        self.lexicon = Lexicon(widths, worded, words, shape.hidden) if shape.lexicon else None
        joined = sum(len(reader.get_parameter("bias")) for reader in self._readers())
        self.styles = nn.Parameter(torch.zeros(len(STYLES), joined)) if shape.styles else None

    def _readers(self) -> list[nn.Module]:
        readers = [self.recurrent[-1]]
        if self.attention is not None:
            readers.append(self.attention.query)
        if isinstance(self.fusion, DynamicFusion):
            readers.append(self.fusion.gates)
        return readers

    def forward(
        self, memory: Memory, prefixes: Prefixes, dropout: Sequence[Tensor] = ()
    ) -> tuple[Readout, Step]:
        """The readout at every node of the prefix tree, and how it was reached."""
        distinct, places = prefixes.word.unique(return_inverse=True)
        words = self.embed(distinct)
        inputs = self.from_word(words).index_select(0, places)
        state, steps = memory.start, []
        levels = (part.split(prefixes.levels) for part in (prefixes.clip, prefixes.parent, inputs))
        for clips, parents, word_inputs in zip(*levels, strict=True):
            state = [part.index_select(0, parents) for part in state]
            state, step = self.step(memory, clips, state, word_inputs)
            steps.append(step)
        _, hidden, fused, selection, attention = zip(*steps, strict=True)
        joined = Step(
            prefixes.clip,
            torch.cat(hidden),
            torch.cat(fused),
            torch.cat(selection),
            [torch.cat(channel) for channel in zip(*attention, strict=True)],
        )
        return self.read(joined, words.index_select(0, places), dropout), joined

    def prepare(self, channels: Sequence[Steps], styles: Sequence[int] = (0,)) -> Memory:
        """`styles` has a number for each clip, or one for all."""
        means = [channel.mean() for channel in channels]
        initial = self.initial(torch.cat(means, dim=-1)).to(means[0].dtype)
        start = list(initial.tanh().split(self.architecture.hidden, 1))
        attended = []
        if self.attention is not None:
            if self.fusion is None:
                channels = [concatenate(channels)]
            vectors = [channel.vectors for channel in channels]
            values = vectors if self.fusion is None else self.fusion.project(vectors)
            attended = self.attention.prepare(channels, values)
        weight = torch.cat([reader.get_parameter("weight") for reader in self._readers()])
        bias = torch.cat([reader.get_parameter("bias") for reader in self._readers()])
        if self.styles is not None:
            bias = (bias + self.styles[list(styles)]).expand(len(initial), -1)
        matches = None if self.lexicon is None else self.lexicon.match(means)
        return Memory(attended, start, weight, bias, matches)

    def embed(self, words: Tensor) -> Tensor:
        """Word vectors whose entries start at unit size, as the features' do."""
        vectors: Tensor = self.embedding(words) * self.architecture.embedding**0.5
        return vectors

    def step(
        self, memory: Memory, clips: Tensor, state: State, word_inputs: Tensor
    ) -> tuple[State, Step]:
        """Advance rows of `clips` by a word, given as `from_word` of its vector."""
        shape = self.architecture
        top = state[-2]
        edges = [4 * shape.hidden, 4 * shape.hidden + shape.attention]
        if self.styles is None:
            product = linear(top, memory.weight, memory.bias)
        else:
            product = linear(top, memory.weight) + memory.bias.index_select(0, clips)
        recurrent, query, gates = product.tensor_split(edges, dim=1)

        fused = selection = top[:, :0]
        weights: Sequence[Tensor] = ()
        if self.attention is not None and self.from_video is not None:
            looks = (self.attention(channel, clips, query) for channel in memory.channels)
            seen, weights = zip(*looks, strict=True)
            if isinstance(self.fusion, DynamicFusion):
                fused, selection, _ = self.fusion.combine(seen, gates.to(top.dtype))
            else:
                fused = seen[0] if self.fusion is None else self.fusion.combine(seen)
            word_inputs = word_inputs + self.from_video(fused)

        below: State = []
        if self.from_below is not None:
            below = _lstm(word_inputs + self.recurrent[0](state[0]), state[1])
            word_inputs = self.from_below(below[0])
        above = _lstm(word_inputs + recurrent, state[-1])
        return below + above, Step(clips, above[0], fused, selection, list(weights))

    def read(self, step: Step, words: Tensor, dropout: Sequence[Tensor] = ()) -> Readout:
        """Eq. 7's hidden layer, from a step and the vectors of the words that it was given.

        `dropout` has a factor for each of the layer's inputs, and one for each of its outputs.
        """
        inputs = torch.cat([step.hidden, step.fused, words], dim=1)
        hidden = self.readout(inputs * dropout[0] if dropout else inputs).tanh()
        trust = None if self.lexicon is None else self.lexicon.weights(step.hidden, step.selection)
        return Readout(hidden * dropout[1] if dropout else hidden, step.clips, trust)

    def logits(self, memory: Memory, readout: Readout, among: Tensor | None = None) -> Tensor:
        """Eq. 7's vocabulary layer, for every word or only some."""
        weight = (self.embedding if self.vocabulary is None else self.vocabulary).weight
        bias: Tensor = self.word_bias
        if among is not None:
            weight, bias = weight.index_select(0, among), bias.index_select(0, among)
        logits = linear(readout.hidden, weight, bias)
        if memory.matches is None or readout.trust is None:
            return logits
        matches = memory.matches if among is None else memory.matches.index_select(2, among)
        return weighted_sum(matches, readout.clips, readout.trust).add_(logits)


def _lstm(gates: Tensor, cell: Tensor) -> State:
    sigmoids, candidate = gates.to(cell.dtype).split(3 * cell.shape[1], dim=1)
    write, keep, show = sigmoids.sigmoid().chunk(3, dim=1)
    cell = torch.addcmul(keep * cell, write, candidate.tanh())
    return [show * cell.tanh(), cell]
