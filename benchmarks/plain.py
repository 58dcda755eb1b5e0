"""TDDF as public toolkits write such a model: the baseline for training speed.

It is float32 PyTorch with one padded caption a row, cached attention keys and an exact softmax.
It borrows a decoder's weights, so that both sides do the same job.
"""

import torch
from torch import Tensor
from torch.nn import functional

from vidtell.nn.attention import Steps
from vidtell.nn.lstm import LSTMDecoder
from vidtell.text.vocabulary import Vocabulary

PADDING = -100


def encode(decoder: LSTMDecoder, channels: list[Steps]) -> tuple[list[Tensor], list[Tensor]]:
    """Each row's encoded channels, and its initial state."""
    means = [channel.mean() for channel in channels]
    memory = []
    for channel, keys in zip(channels, decoder.attention.keys, strict=True):
        memory += [channel.vectors, keys(channel.vectors), channel.mask]
    if decoder.lexicon:
        memory.append(decoder.lexicon.match(means))
    return memory, list(decoder.initial(torch.cat(means, 1)).tanh().chunk(2, 1))


def step(
    decoder: LSTMDecoder, memory: list[Tensor], state: list[Tensor], words: Tensor
) -> tuple[Tensor, list[Tensor]]:
    hidden, cell = state
    shape, attention = decoder.architecture, decoder.attention
    biases = [0, 0, 0]
    if shape.styles:
        biases = decoder.styles[0].split([4 * shape.hidden, shape.attention, 6])
    query, attended = attention.query(hidden) + biases[1], []
    for vectors, keys, mask in (memory[0:3], memory[3:6]):
        scores = attention.score((keys + query[:, None]).tanh()).squeeze(2)
        weights = scores.masked_fill(~mask, -torch.inf).softmax(1)
        attended.append(torch.bmm(weights[:, None], vectors).squeeze(1))
    fusion = decoder.fusion
    fused, selection, _ = fusion.combine(fusion.project(attended), fusion.gates(hidden) + biases[2])
    embedded = decoder.embed(words)
    gates = decoder.from_word(embedded) + decoder.from_video(fused) + decoder.recurrent[0](hidden)
    input_gate, forget_gate, output_gate, candidate = (gates + biases[0]).chunk(4, 1)
    cell = forget_gate.sigmoid() * cell + input_gate.sigmoid() * candidate.tanh()
    hidden = output_gate.sigmoid() * cell.tanh()
    inputs = torch.cat([hidden, fused, embedded], 1)
    readout = decoder.readout(functional.dropout(inputs, shape.dropout, decoder.training)).tanh()
    readout = functional.dropout(readout, shape.dropout, decoder.training)
    table = decoder.vocabulary or decoder.embedding
    logits = functional.linear(readout, table.weight, decoder.word_bias)
    if decoder.lexicon:
        match_weights = decoder.lexicon.weights(hidden, selection)
        logits = logits + torch.bmm(match_weights[:, None], memory[6]).squeeze(1)
    return logits, [hidden, cell]


def loss(decoder: LSTMDecoder, channels: list[Steps], captions: Tensor) -> Tensor:
    memory, state = encode(decoder, channels)
    inputs = functional.pad(
        captions[:, :-1].clamp_min(Vocabulary.bos), (1, 0), value=Vocabulary.bos
    )
    outputs = []
    for words in inputs.T:
        logits, state = step(decoder, memory, state, words)
        outputs.append(logits)
    return functional.cross_entropy(torch.cat(outputs), captions.T.flatten(), ignore_index=PADDING)
