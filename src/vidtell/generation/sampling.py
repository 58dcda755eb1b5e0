"""Ancestral sampling from a decoder."""

import torch
from torch import Tensor

from vidtell.generation.beam_search import Constraints
from vidtell.generation.decoder import Decoder
from vidtell.nn.decoder import Memory


@torch.no_grad()
def sample(
    decoder: Decoder, memory: Memory, uniforms: Tensor, constraints: Constraints
) -> list[list[list[int]]]:
    """Each clip's samples, with their EOS if they reached one.

    `uniforms` is (clips, samples, max length), from 0 to 1, for inverse-CDF sampling. Samples
    with the same prefix share one row of the decoder.
    """
    count, samples, max_length = uniforms.shape
    uniforms = uniforms.flatten(0, 1)
    tokens = torch.full(uniforms.shape, -1, device=uniforms.device)
    active = torch.arange(len(uniforms), device=uniforms.device)  # samples that have not ended
    rows = active // samples
    clips = parents = torch.arange(count, device=uniforms.device)
    state, last = memory.initial_state, torch.full_like(clips, constraints.bos)
    for position in range(max_length):
        logits, state = decoder.step(memory, state, parents, clips, last)
        logits = logits.float().index_fill(1, constraints.banned, -torch.inf)
        cdf = logits.softmax(dim=1).cumsum_(dim=1).index_select(0, rows)
        picked = torch.searchsorted(cdf, uniforms[active, position, None] * cdf[:, -1:]).squeeze(1)
        tokens[active, position] = picked
        branches = (rows * logits.shape[1] + picked)[picked != constraints.eos]
        active = active[picked != constraints.eos]
        if not len(active):
            break
        branches, rows = branches.unique(return_inverse=True)
        parents, last = branches // logits.shape[1], branches % logits.shape[1]
        clips = clips[parents]
    sentences = [[token for token in row if token >= 0] for row in tokens.tolist()]
    return [sentences[first : first + samples] for first in range(0, len(sentences), samples)]
