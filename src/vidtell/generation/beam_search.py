"""Beam search, batched over clips and beams."""

from typing import NamedTuple

import torch
from torch import Tensor

from vidtell.architecture import Search
from vidtell.generation.decoder import Decoder
from vidtell.generation.fluency import Fluency
from vidtell.generation.steering import CANDIDATES, PRUNING_MARGIN, Steering
from vidtell.nn.decoder import Memory
from vidtell.text.tokenizer import Tokenizer


class Constraints(NamedTuple):
    """The special tokens, as tensors on the decoder's device."""

    bos: int
    eos: int
    banned: Tensor  # (banned,): never generated
    openers: Tensor  # (openers,): generated only as the first token
    repeatable: Tensor  # (vocabulary,): True where a token may follow itself

    @classmethod
    def of(cls, tokenizer: Tokenizer, device: torch.device | None = None) -> "Constraints":
        repeatable = torch.zeros(len(tokenizer), dtype=torch.bool, device=device)
        repeatable[list(tokenizer.repeatable)] = True
        banned, openers = (
            torch.tensor(tokens, dtype=torch.int64, device=device)
            for tokens in (tokenizer.banned, tokenizer.openers)
        )
        return cls(tokenizer.bos, tokenizer.eos, banned, openers, repeatable)

    def banned_at(self, position: int) -> Tensor:
        return torch.cat([self.banned, self.openers]) if position else self.banned


@torch.inference_mode()
def beam_search(
    decoder: Decoder,
    memory: Memory,
    count: int,
    search: Search,
    constraints: Constraints,
    steering: Steering | None = None,
    fluency: Fluency | None = None,
) -> list[list[int]]:
    """The best caption of each of `count` clips, without its EOS.

    A caption has at least one token, no banned token, and no repeated trigram.
    """
    device, eos = memory.weight.device, constraints.eos
    best = torch.full((count, max(search.max_words, 3)), eos, device=device)
    best_scores = memory.weight.new_full((count,), -torch.inf)
    # A clip leaves these once none of its beams can beat its best finished hypothesis.
    clips = parents = torch.arange(count, device=device)
    scores = memory.weight.new_zeros(count, 1)  # (clips, beams)
    history = best.clone()  # (rows, length): the tokens so far, padded on the left with EOS
    state, tokens = memory.initial_state, torch.full_like(clips, constraints.bos)
    for length in range(1, search.max_words + 2):  # of a caption that ends now, with its EOS
        active, beams = scores.shape
        row_clips = clips.repeat_interleave(beams)
        logits, state = decoder.step(memory, state, parents, row_clips, tokens)
        log_probs = logits.log_softmax(dim=1)
        if fluency:
            log_probs -= search.fluency * fluency.faults(history)
        eos_scores = log_probs[:, eos] - (torch.inf if length == 1 else 0)
        log_probs[:, constraints.banned_at(length - 1)] = -torch.inf
        log_probs.scatter_(1, blocked_tokens(history, constraints), -torch.inf)
        width = max(search.beam, CANDIDATES if steering else 0)
        token_scores, candidates = log_probs.topk(min(width, log_probs.shape[1]))
        if steering:
            eos_scores, token_scores = steering.rescore(
                row_clips, history, eos_scores, token_scores, candidates
            )
        finished = eos_scores.view(active, beams) + scores
        token_scores = token_scores - (torch.inf if length > search.max_words else 0)
        totals = (token_scores + scores.view(-1, 1)).view(active, -1)
        scores, picks = totals.topk(min(search.beam, totals.shape[1]))
        if steering:  # scores can rise as well as fall, so every finished hypothesis counts
            bounds = scores[:, 0] + PRUNING_MARGIN
        else:  # finished hypotheses compete for places in the beam
            least = torch.cat([scores, finished], dim=1).topk(scores.shape[1]).values[:, -1:]
            scores = scores.masked_fill(scores < least, -torch.inf)
            finished = finished.masked_fill(finished < least, -torch.inf)
            finished = finished / length**search.length_penalty
            bounds = scores[:, 0] / (search.max_words + 1) ** search.length_penalty

        first_rows = torch.arange(0, active * beams, beams, device=device)
        top, beam = finished.max(dim=1)
        improved = top > best_scores[clips]
        best[clips[improved]] = history[(first_rows + beam)[improved]]
        best_scores[clips[improved]] = top[improved]
        alive = bounds > best_scores[clips]
        if not alive.any():
            break
        clips, scores = clips[alive], scores[alive]
        tokens = candidates.view(active, -1).gather(1, picks)[alive].flatten()
        parents = (picks // candidates.shape[1] + first_rows.unsqueeze(1))[alive].flatten()
        history = torch.cat([history.index_select(0, parents)[:, 1:], tokens.unsqueeze(1)], dim=1)
    return [[token for token in caption if token != eos] for caption in best.tolist()]


def blocked_tokens(history: Tensor, constraints: Constraints) -> Tensor:
    """(rows, rules): EOS, and the tokens that would make a loop. EOS also pads unused rules."""
    eos = constraints.eos
    last, before = history[:, -1:], history[:, -2:-1]
    bigram_seen = (history[:, :-2] == before) & (history[:, 1:-1] == last) & (before != eos)
    rules = (
        torch.full_like(last, eos),
        last.masked_fill(constraints.repeatable[last], eos),  # A A
        before.masked_fill(history[:, -3:-2] != last, eos),  # A B A B
        history[:, 2:].masked_fill(~bigram_seen, eos),  # any trigram twice
    )
    return torch.cat(rules, dim=1)
