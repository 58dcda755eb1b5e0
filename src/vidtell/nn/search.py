"""Beam search, batched over clips and beams."""

import torch
from torch import Tensor

from vidtell.architecture import Search
from vidtell.data.vocabulary import END, UNKNOWN
from vidtell.nn.decoder import Decoder, Memory


@torch.inference_mode()
def beam_search(
    decoder: Decoder, memory: Memory, search: Search, may_double: Tensor
) -> list[list[int]]:
    """Each clip's best caption, without its END.

    A caption has at least one word, no unknown word, and no loop. `may_double` marks the words
    that may follow themselves. A clip leaves the batch once no beam of its own can still win.
    """
    device = memory.weight.device
    count, limit = len(memory.start[0]), search.max_words
    best = torch.full((count, limit + 1), END, device=device)
    best_rank = memory.weight.new_full((count,), -torch.inf)

    clips = torch.arange(count, device=device)
    scores = memory.weight.new_zeros(count, 1)  # clips x beams
    history = torch.full((count, 1), END, device=device)  # rows x words so far
    state = memory.start
    for length in range(1, limit + 2):
        beams = scores.shape[1]
        words = decoder.embed(history[:, -1])
        rows = clips.repeat_interleave(beams)
        state, step = decoder.step(memory, rows, state, decoder.from_word(words))
        chances = decoder.logits(decoder.read(step, words)).log_softmax(dim=1)
        _forbid(chances, history[:, 1:], may_double, must_end=length > limit)

        size = chances.shape[1]
        totals = chances.add_(scores.view(-1, 1)).view(len(clips), beams * size)
        scores, picks = totals.topk(min(search.beam, beams * size), dim=1)
        parents = picks // size + beams * torch.arange(len(clips), device=device).unsqueeze(1)
        chosen = picks % size
        grown = torch.cat([history[parents], chosen.unsqueeze(2)], dim=2)

        ranks = scores.masked_fill(chosen != END, -torch.inf) / length**search.length_penalty
        rank, beam = ranks.max(dim=1)
        better = rank > best_rank[clips]
        best_rank[clips[better]] = rank[better]
        best[clips[better], :length] = grown[better, beam[better], 1:]

        scores = scores.masked_fill(chosen == END, -torch.inf)
        hopeful = scores.amax(dim=1) / (limit + 1) ** search.length_penalty > best_rank[clips]
        if not hopeful.any():
            break
        clips, scores, history = clips[hopeful], scores[hopeful], grown[hopeful].flatten(0, 1)
        survivors = parents[hopeful].flatten()
        state = [part.index_select(0, survivors) for part in state]
    return [caption[: caption.index(END)] for caption in best.tolist()]


def _forbid(chances: Tensor, said: Tensor, may_double: Tensor, must_end: bool) -> None:
    """Rule out the words that may not follow `said`, in place."""
    if must_end:
        chances[:, END + 1 :] = -torch.inf
        return
    length = said.shape[1]
    # UNKNOWN is always forbidden, so it stands in wherever a rule does not apply.
    banned = [said.new_full((len(said), 1), UNKNOWN)]
    if length == 0:
        banned.append(said.new_full((len(said), 1), END))
    else:  # a word twice running
        banned.append(said[:, -1:].masked_fill(may_double[said[:, -1:]], UNKNOWN))
    if length >= 3:
        again = said[:, -3:-2] == said[:, -1:]  # two words twice running
        banned.append(said[:, -2:-1].masked_fill(~again, UNKNOWN))
        echo = (said[:, :-2] == said[:, -2:-1]) & (said[:, 1:-1] == said[:, -1:])  # any three twice
        banned.append(said[:, 2:].masked_fill(~echo, UNKNOWN))
    chances.scatter_(1, torch.cat(banned, dim=1), -torch.inf)
