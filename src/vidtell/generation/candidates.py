"""Drawing varied candidate captions for one clip."""

from typing import NamedTuple

import torch
from torch import Tensor

from vidtell.generation.beam_search import Constraints, blocked_tokens
from vidtell.generation.decoder import Decoder
from vidtell.generation.hedging import Hedge
from vidtell.nn.decoder import Memory

_TOP_K = 10


class Draw(NamedTuple):
    tokens: list[int]  # without EOS
    ended: bool


@torch.inference_mode()
def draw_candidates(
    decoder: Decoder,
    memory: Memory,
    clips: Tensor,
    temperatures: Tensor,
    constraints: Constraints,
    hedge: Hedge,
    max_tokens: int,
) -> list[Draw]:
    """One top-k sample for each row of `clips`; temperature 0 is greedy.

    The random numbers have a fixed seed, so a clip always gets the same candidates.
    """
    eos, count, device = constraints.eos, len(clips), clips.device
    uniforms = torch.rand(max_tokens + 1, count, generator=torch.Generator().manual_seed(0))
    uniforms, temperatures = uniforms.to(device), temperatures.clamp_min(1e-3).unsqueeze(1)
    history = torch.full((count, max(max_tokens, 3)), eos, device=device)
    sentences: list[list[int]] = [[] for _ in range(count)]
    rows = torch.arange(count, device=device)
    state, parents, tokens = memory.initial_state, clips, torch.full_like(clips, constraints.bos)
    for position in range(max_tokens + 1):
        logits, state = decoder.step(memory, state, parents, clips[rows], tokens)
        eos_logits = logits[:, eos] - (0 if position else torch.inf)
        logits[:, constraints.banned_at(position)] = -torch.inf
        logits.scatter_(1, blocked_tokens(history, constraints), -torch.inf)[:, eos] = eos_logits
        top, options = logits.topk(_TOP_K)
        cdf = (top / temperatures[rows]).softmax(dim=1).cumsum(dim=1)
        picks = torch.searchsorted(cdf, uniforms[position, rows, None] * cdf[:, -1:])
        tokens = hedge(logits, options.gather(1, picks).squeeze(1))
        for row, token in zip(rows.tolist(), tokens.tolist(), strict=True):
            sentences[row].append(token)
        parents = (tokens != eos).nonzero().squeeze(1)
        if not len(parents):
            break
        rows, tokens = rows[parents], tokens[parents]
        history = torch.cat([history[parents, 1:], tokens.unsqueeze(1)], dim=1)
    return [Draw(sentence[:-1], sentence[-1] == eos) for sentence in sentences]
