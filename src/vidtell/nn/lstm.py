"""The paper's LSTM decoder (Eq. 1-7)."""

from collections.abc import Collection, Mapping, Sequence, Sized

import torch
from torch import Tensor, nn

from vidtell.architecture import Architecture
from vidtell.nn.attention import Steps
from vidtell.nn.decoder import Context, DecoderOutput, Dropout, FusionDecoder, Memory
from vidtell.nn.lexicon import Lexicon
from vidtell.nn.prefix_tree import PrefixTree

State = list[Tensor]
"""The (rows, hidden) h and c of each layer, from the bottom up."""


class LSTMDecoder(FusionDecoder):
    """Predicts each next word. `text_channels` are the channels that a lexicon can cover."""

    def __init__(
        self,
        architecture: Architecture,
        widths: Mapping[str, int],
        tokenizer: Sized,
        text_channels: Collection[str] = (),
    ) -> None:
        super().__init__(architecture, widths, architecture.hidden)
        vocabulary_size = len(tokenizer)
        hidden, layers, embedding = architecture.hidden, architecture.layers, architecture.embedding
        context, gates = self.context_width, 4 * hidden  # input, forget, output, candidate
        self.initial = nn.Linear(sum(widths.values()), 2 * layers * hidden)
        self.embedding = nn.Embedding(vocabulary_size, embedding)
        self.from_word = nn.Linear(embedding, gates, bias=False)
        self.from_video = nn.Linear(context, gates, bias=False) if context else None
        self.from_below = nn.Linear(hidden, gates, bias=False) if layers == 2 else None
        self.recurrent = nn.ModuleList(nn.Linear(hidden, gates) for _ in range(layers))
        self.readout = nn.Linear(hidden + context + embedding, embedding)
        tied = architecture.tie_words
        self.vocabulary = None if tied else nn.Linear(embedding, vocabulary_size, bias=False)
        self.word_bias = nn.Parameter(torch.zeros(vocabulary_size))
        nn.init.normal_(self.embedding.weight, std=embedding**-0.5)
        self.lexicon = (
            Lexicon(widths, text_channels, vocabulary_size, hidden)
            if architecture.lexicon
            else None
        )
        self.add_styles()

    def state_layers(self) -> list[nn.Linear]:
        return [self.recurrent[-1], *super().state_layers()]  # type: ignore[list-item]

    def token_tables(self) -> list[Tensor]:
        untied = [self.vocabulary.weight] if self.vocabulary else []
        return [self.embedding.weight, self.word_bias, *untied]

    def initialise_tokens(self, tokens: Sequence[int], text_vectors: Tensor) -> None:
        """Start similar words with similar embeddings, and all words with Zipf's frequencies."""
        table = self.embedding.weight
        projected = text_vectors @ torch.randn(text_vectors.shape[1], table.shape[1])
        table[tokens] = 0.6 * table[tokens] + 0.8 * nn.functional.normalize(projected)
        self.word_bias.copy_(-torch.arange(len(table)).log1p())

    def encode(self, inputs: Mapping[str, Steps], styles: Sequence[int] = (0,)) -> Memory:
        channels = list(inputs.values())
        means = torch.cat([channel.mean() for channel in channels], dim=-1)
        initial = self.initial(means).to(means.dtype).tanh()
        return self.build_memory(channels, styles, list(initial.split(self.architecture.hidden, 1)))

    def forward(
        self, memory: Memory, tree: PrefixTree, dropout: Dropout = lambda values: values
    ) -> DecoderOutput:
        distinct, inverse = tree.token.unique(return_inverse=True)
        embedded = self.embed(distinct)
        inputs = self.from_word(embedded).index_select(0, inverse)
        state, hidden, contexts = memory.initial_state, [], []
        levels = (part.split(tree.levels) for part in (tree.parent, tree.clip, inputs))
        for parents, clips, token_inputs in zip(*levels, strict=True):
            state, context = self._recur(memory, state, parents, clips, token_inputs)
            hidden.append(state[-2])
            contexts.append(context)
        fused, selection, attention = zip(*contexts, strict=True)
        by_channel = [torch.cat(channel) for channel in zip(*attention, strict=True)]
        context = Context(torch.cat(fused), torch.cat(selection), by_channel)
        embedded = embedded.index_select(0, inverse)
        return self._read_out(tree.clip, torch.cat(hidden), context, embedded, dropout)

    def step(
        self, memory: Memory, state: State, parents: Tensor, clips: Tensor, tokens: Tensor
    ) -> tuple[Tensor, State]:
        embedded = self.embed(tokens)
        state, context = self._recur(memory, state, parents, clips, self.from_word(embedded))
        output = self._read_out(clips, state[-2], context, embedded, lambda values: values)
        return self.logits(memory, output), state

    def logits(self, memory: Memory, output: DecoderOutput, among: Tensor | None = None) -> Tensor:
        weight = (self.vocabulary or self.embedding).weight
        bias: Tensor = self.word_bias
        if among is not None:
            weight, bias = weight.index_select(0, among), bias.index_select(0, among)
        logits = nn.functional.linear(output.hidden, weight, bias)
        return self.add_matches(logits, memory, output, among)

    def embed(self, tokens: Tensor) -> Tensor:
        """Embeddings scaled to unit variance at initialisation, as the features are."""
        vectors: Tensor = self.embedding(tokens) * self.architecture.embedding**0.5
        return vectors

    def _recur(
        self, memory: Memory, state: State, parents: Tensor, clips: Tensor, inputs: Tensor
    ) -> tuple[State, Context]:
        """One time step. `inputs` is `from_word` of the tokens' embeddings: (rows, 4 * hidden)."""
        state = [part.index_select(0, parents) for part in state]
        recurrent, context = self.attend(memory, clips, state[-2], inputs.shape[1])
        if self.from_video is not None:
            inputs = inputs + self.from_video(context.fused)
        below: State = []
        if self.from_below is not None:
            below = _lstm_cell(inputs + self.recurrent[0](state[0]), state[1])
            inputs = self.from_below(below[0])
        return below + _lstm_cell(inputs + recurrent, state[-1]), context

    def _read_out(
        self, clips: Tensor, hidden: Tensor, context: Context, embedded: Tensor, dropout: Dropout
    ) -> DecoderOutput:
        """The hidden layer of Eq. 7's deep output."""
        readout = self.readout(dropout(torch.cat([hidden, context.fused, embedded], dim=1))).tanh()
        weights = self.lexicon.weights(hidden, context.selection) if self.lexicon else None
        return DecoderOutput(clips, dropout(readout), weights, context)


def _lstm_cell(gates: Tensor, cell: Tensor) -> State:
    sigmoids, candidate = gates.to(cell.dtype).split(3 * cell.shape[1], dim=1)
    input_gate, forget_gate, output_gate = sigmoids.sigmoid().chunk(3, dim=1)
    cell = torch.addcmul(forget_gate * cell, input_gate, candidate.tanh())
    return [output_gate * cell.tanh(), cell]
