"""Beam search, batched over clips and beams."""

from functools import partial
from typing import NamedTuple

import torch
from torch import Tensor

from vidtell.architecture import Search
from vidtell.generation.steering import HOPE, OPTIONS, Steering, steer
from vidtell.nn.graphs import replayed
from vidtell.nn.lstm import Decoder, Memory, State
from vidtell.text.vocabulary import END, UNKNOWN

_BLOCK = 64


class Beams(NamedTuple):
    """The state of a search. After the first word, a step changes no shape."""

    clips: Tensor
    scores: Tensor
    """Clips x beams."""
    said: Tensor
    """Rows x places: END, then the words so far, the latest last."""
    state: State
    length: Tensor
    """Of a caption that ends at the next step, its END included."""
    best: Tensor
    best_rank: Tensor
    hopeful: Tensor
    """For each clip, whether a beam can still beat its best."""


@torch.inference_mode()
def beam_search(
    decoder: Decoder,
    memory: Memory,
    search: Search,
    may_double: Tensor,
    steering: Steering | None = None,
) -> list[list[int]]:
    """Each clip's best caption, without its END.

    A caption has at least one word, no unknown word, and no loop. `may_double` marks the words
    that may follow themselves.
    """
    count, device = len(memory.start[0]), memory.weight.device
    found = torch.full((count, max(search.max_words, 3)), END, device=device)
    beams = Beams(
        torch.arange(count, device=device),
        memory.weight.new_zeros(count, 1),
        found.clone(),
        memory.start,
        memory.weight.new_ones(()),
        found.clone(),
        memory.weight.new_full((count,), -torch.inf),
        torch.ones(count, dtype=torch.bool, device=device),
    )
    step = partial(advance, decoder, search)
    graphed = replayed(step, decoder, repr(search)) if device.type == "cuda" else step
    for place in range(search.max_words + 1):
        beams = (graphed if place else step)(memory, may_double, steering, beams)
        left = int(beams.hopeful.sum())
        # A graph wants one shape, and a GPU gains little from fewer rows.
        if not left or (left < len(beams.clips) and device.type != "cuda"):
            found[beams.clips] = beams.best
            if not left:
                break
            beams = _hopeful(beams)
    return [[word for word in caption if word != END] for caption in found.tolist()]


def advance(
    decoder: Decoder,
    search: Search,
    memory: Memory,
    may_double: Tensor,
    steering: Steering | None,
    beams: Beams,
) -> Beams:
    """Add a word to each beam. Nothing here waits for the device."""
    count, width = beams.scores.shape
    words = decoder.embed(beams.said[:, -1])
    rows = beams.clips.unsqueeze(1).expand(-1, width).flatten()
    state, step = decoder.step(memory, rows, beams.state, decoder.from_word(words))
    chances = decoder.logits(memory, decoder.read(step, words)).log_softmax(dim=1)
    ending = chances[:, END].masked_fill(beams.length == 1, -torch.inf)
    chances.scatter_(1, _banned(beams.said, may_double), -torch.inf)
    chances, options = _top(chances, max(search.beam, OPTIONS if steering else 0))
    if steering:
        ending, chances = steer(steering, rows, beams.said, ending, chances, options)
    endings = ending.view(count, width) + beams.scores
    chances = chances.masked_fill(beams.length > search.max_words, -torch.inf)
    totals = (chances + beams.scores.view(-1, 1)).view(count, -1)
    scores, picks = totals.topk(min(search.beam, totals.shape[1]))
    if steering:  # a word may gain now and lose later, so every ending counts
        ranks, hopes = endings, scores[:, 0] + HOPE
    else:  # endings compete for the beam's places
        least = torch.cat([scores, endings], dim=1).topk(scores.shape[1]).values[:, -1:]
        scores = scores.masked_fill(scores < least, -torch.inf)
        ranks = (
            endings.masked_fill(endings < least, -torch.inf) / beams.length**search.length_penalty
        )
        hopes = scores[:, 0] / (search.max_words + 1) ** search.length_penalty

    firsts = torch.arange(0, count * width, width, device=picks.device)
    rank, beam = ranks.max(dim=1)
    best = torch.where((rank > beams.best_rank).unsqueeze(1), beams.said[firsts + beam], beams.best)
    best_rank = torch.maximum(rank, beams.best_rank)
    chosen = options.view(count, -1).gather(1, picks)
    parents = (picks // options.shape[1] + firsts.unsqueeze(1)).flatten()
    return Beams(
        beams.clips,
        scores,
        torch.cat([beams.said.index_select(0, parents)[:, 1:], chosen.view(-1, 1)], dim=1),
        [part.index_select(0, parents) for part in state],
        beams.length + 1,
        best,
        best_rank,
        hopes > best_rank,
    )


def _banned(said: Tensor, may_double: Tensor) -> Tensor:
    """The words that may not go on from each row. END stands in wherever a rule does not apply."""
    last, before = said[:, -1:], said[:, -2:-1]
    echo = (said[:, :-2] == before) & (said[:, 1:-1] == last) & (before != END)
    rules = (
        torch.full_like(last, END),
        torch.full_like(last, UNKNOWN),
        last * ~may_double[last],  # a word twice running
        before * (said[:, -3:-2] == last),  # two words twice running
        said[:, 2:] * echo,  # any three twice
    )
    return torch.cat(rules, dim=1)


def _top(chances: Tensor, count: int) -> tuple[Tensor, Tensor]:
    """Each row's `topk`, which lie in the blocks with the highest peaks: several times quicker."""
    rows, size = chances.shape
    whole = size - size % _BLOCK
    if whole <= count * _BLOCK:
        return chances.topk(min(count, size))
    peaks = chances[:, :whole].view(rows, -1, _BLOCK).amax(dim=2)
    every = torch.arange(size, device=chances.device)
    blocks = every[:whole].view(-1, _BLOCK)[peaks.topk(count).indices].flatten(1)
    places = torch.cat([blocks, every[whole:].expand(rows, -1)], dim=1)
    top, picks = chances.gather(1, places).topk(count)
    return top, places.gather(1, picks)


def _hopeful(beams: Beams) -> Beams:
    """Without the clips that are settled."""
    clips = beams.hopeful
    rows = clips.repeat_interleave(beams.scores.shape[1])
    return Beams(
        beams.clips[clips],
        beams.scores[clips],
        beams.said[rows],
        [part[rows] for part in beams.state],
        beams.length,
        beams.best[clips],
        beams.best_rank[clips],
        clips[clips],
    )
