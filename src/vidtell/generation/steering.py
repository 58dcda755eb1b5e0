"""Guided decoding: a bonus for the words that set a clip apart.

The likeliest sentence is the vaguest. A steered search maximises log-probability plus each word's
predicted frequency times its IDF, among the words that the decoder finds plausible.
"""

from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import embedding

CANDIDATES = 16
"""How many of the decoder's likeliest next words are rescored."""
PRUNING_MARGIN = 3.0
"""The most that a beam is expected to gain from later bonuses."""

_LENGTH_BONUS = 0.4
_REPETITION_PENALTY = 2.0
_RELATED, _SYNONYM = 0.3, 0.65  # lexicon cosines: "slicing" and "knife"; "kids" and "children"
# How far below the top log-probability a word may lie. One noun may well replace another, but
# skipping an article or a verb for the sake of a noun breaks the grammar.
_SAME_CLASS_MARGIN, _OTHER_CLASS_MARGIN = 4.0, 1.5
_IMPLAUSIBLE_PENALTY = 50.0


class Steering(NamedTuple):
    bonus: Tensor  # (clips, vocabulary)
    embeddings: Tensor  # (vocabulary, width): the lexicon's codes
    classes: Tensor  # (vocabulary,): each word's class; 0 for function words

    def rescore(
        self, clips: Tensor, history: Tensor, eos: Tensor, log_probs: Tensor, tokens: Tensor
    ) -> tuple[Tensor, Tensor]:
        """New scores for EOS (rows,) and for `tokens` (rows, candidates), likeliest first."""
        candidates, earlier = (embedding(ids, self.embeddings) for ids in (tokens, history))
        squares = torch.linalg.vector_norm(candidates, dim=2).square()
        similarity = torch.bmm(candidates, earlier.mT).amax(dim=2) / squares.clamp_min(1)
        novelty = ((_SYNONYM - similarity) / (_SYNONYM - _RELATED)).clamp(0, 1)
        gain = _LENGTH_BONUS + self.bonus[clips.unsqueeze(1), tokens] * novelty
        gain = gain - _REPETITION_PENALTY * (similarity > _SYNONYM)

        classes, top = self.classes[tokens], torch.maximum(log_probs[:, 0], eos)
        other_class = (classes != classes[:, :1]) | (classes == 0)
        implausible = other_class & (log_probs < log_probs[:, :1] - _OTHER_CLASS_MARGIN)
        implausible |= log_probs < top.unsqueeze(1) - _SAME_CLASS_MARGIN
        too_soon = eos < top - _OTHER_CLASS_MARGIN
        return (
            eos - _IMPLAUSIBLE_PENALTY * too_soon,
            log_probs + gain - _IMPLAUSIBLE_PENALTY * implausible,
        )
