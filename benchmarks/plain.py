"""TDDF as public toolkits write such a model: the yardstick for training and search.

It is float32 PyTorch with one padded caption a row, attention keys made once, an exact softmax and
a batched beam. It borrows a decoder's weights, so that both sides do the same job.
"""

import torch
from torch import Tensor
from torch.nn import functional

from vidtell.nn.attention import Steps
from vidtell.nn.lstm import Decoder
from vidtell.text.vocabulary import END

PADDING = -100


def encode(decoder: Decoder, channels: list[Steps]) -> tuple[list[Tensor], list[Tensor]]:
    """What stays fixed for each row, and its first state."""
    means = [channel.mean() for channel in channels]
    fixed = []
    for channel, keys in zip(channels, decoder.attention.keys, strict=True):
        fixed += [channel.vectors, keys(channel.vectors), channel.mask]
    if decoder.lexicon:
        fixed.append(decoder.lexicon.match(means))
    return fixed, list(decoder.initial(torch.cat(means, 1)).tanh().chunk(2, 1))


def step(
    decoder: Decoder, fixed: list[Tensor], state: list[Tensor], words: Tensor
) -> tuple[Tensor, list[Tensor]]:
    hidden, cell = state
    shape, attention = decoder.architecture, decoder.attention
    tones = [0, 0, 0]
    if shape.styles:
        tones = decoder.styles[0].split([4 * shape.hidden, shape.attention, 6])
    query, attended = attention.query(hidden) + tones[1], []
    for vectors, keys, mask in (fixed[0:3], fixed[3:6]):
        scores = attention.score((keys + query[:, None]).tanh()).squeeze(2)
        weights = scores.masked_fill(~mask, -torch.inf).softmax(1)
        attended.append(torch.bmm(weights[:, None], vectors).squeeze(1))
    fusion = decoder.fusion
    fused, selection, _ = fusion.combine(fusion.project(attended), fusion.gates(hidden) + tones[2])
    embedded = decoder.embed(words)
    gates = decoder.from_word(embedded) + decoder.from_video(fused) + decoder.recurrent[0](hidden)
    write, keep, show, candidate = (gates + tones[0]).chunk(4, 1)
    cell = keep.sigmoid() * cell + write.sigmoid() * candidate.tanh()
    hidden = show.sigmoid() * cell.tanh()
    inputs = torch.cat([hidden, fused, embedded], 1)
    readout = decoder.readout(functional.dropout(inputs, shape.dropout, decoder.training)).tanh()
    readout = functional.dropout(readout, shape.dropout, decoder.training)
    table = decoder.vocabulary or decoder.embedding
    logits = functional.linear(readout, table.weight, decoder.word_bias)
    if decoder.lexicon:
        trust = decoder.lexicon.weights(hidden, selection)
        logits = logits + torch.bmm(trust[:, None], fixed[6]).squeeze(1)
    return logits, [hidden, cell]


def loss(decoder: Decoder, channels: list[Steps], captions: Tensor) -> Tensor:
    fixed, state = encode(decoder, channels)
    given = functional.pad(captions[:, :-1].clamp_min(END), (1, 0), value=END)
    outputs = []
    for words in given.T:
        logits, state = step(decoder, fixed, state, words)
        outputs.append(logits)
    return functional.cross_entropy(torch.cat(outputs), captions.T.flatten(), ignore_index=PADDING)


@torch.no_grad()  # in inference mode the borrowed layers would take their short cut
def search(decoder: Decoder, channels: list[Steps], width: int, limit: int) -> Tensor:
    """Clips x places. It stops when every beam has ended."""
    parts = encode(decoder, channels)
    count, device = len(channels[0].mask), channels[0].mask.device
    fixed, state = ([tensor.repeat_interleave(width, 0) for tensor in part] for part in parts)
    scores = torch.full((count, width), -torch.inf, device=device)
    scores[:, 0] = 0
    said = torch.full((count * width, 1), END, device=device)
    ended = torch.zeros(count * width, dtype=torch.bool, device=device)
    for _ in range(limit + 1):
        logits, state = step(decoder, fixed, state, said[:, -1])
        chances = logits.log_softmax(1)
        chances[ended] = -torch.inf
        chances[ended, END] = 0
        scores, picks = (chances + scores.view(-1, 1)).view(count, -1).topk(width)
        firsts = width * torch.arange(count, device=device)[:, None]
        parents, words = (picks // logits.shape[1] + firsts).flatten(), picks % logits.shape[1]
        said = torch.cat([said[parents], words.view(-1, 1)], 1)
        state, ended = [part[parents] for part in state], words.flatten() == END
        if ended.all():
            break
    return said[::width, 1:]
