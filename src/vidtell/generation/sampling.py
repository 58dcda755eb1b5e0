"""Drawing sentences from the decoder's own distribution."""

import torch
from torch import Tensor

from vidtell.nn.lstm import Decoder, Memory
from vidtell.text.vocabulary import END, UNKNOWN


@torch.no_grad()
def draw(decoder: Decoder, memory: Memory, marks: Tensor) -> list[list[list[int]]]:
    """Each clip's sentences, with their END if they reached one.

    `marks` has a number from 0 to 1 for each clip, sentence and place, which picks the word there.
    Sentences that agree so far share one row of the decoder.
    """
    count, each, limit = marks.shape
    marks = marks.flatten(0, 1)
    said = torch.full(marks.shape, -1, device=marks.device)
    going = torch.arange(len(marks), device=marks.device)  # the sentences that have not ended
    rows = going // each
    clips = torch.arange(count, device=marks.device)
    state, last = memory.start, torch.full_like(clips, END)
    for place in range(limit):
        words = decoder.embed(last)
        state, step = decoder.step(memory, clips, state, decoder.from_word(words))
        logits = decoder.logits(memory, decoder.read(step, words)).float()
        logits[:, UNKNOWN] = -torch.inf
        sums = logits.softmax(dim=1).cumsum_(dim=1).index_select(0, rows)
        picked = torch.searchsorted(sums, marks[going, place, None] * sums[:, -1:]).squeeze(1)
        said[going, place] = picked
        branches = (rows * logits.shape[1] + picked)[picked != END]
        going = going[picked != END]
        if not len(going):
            break
        branches, rows = branches.unique(return_inverse=True)
        parents, last = branches // logits.shape[1], branches % logits.shape[1]
        clips, state = clips[parents], [part.index_select(0, parents) for part in state]
    sentences = [[number for number in row if number >= 0] for row in said.tolist()]
    return [sentences[first : first + each] for first in range(0, len(sentences), each)]
