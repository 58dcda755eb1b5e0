"""Steering a search towards the words that set a clip apart.

The likeliest sentence is the vaguest. A steered search maximises its log-probability plus the
information that its words are expected to carry, among words that the decoder finds natural.
"""

from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import embedding

OPTIONS = 16
"""How many of the decoder's next words are weighed."""
HOPE = 3.0
"""The most that a beam is expected to gain yet, in nats."""

_A_WORD = 0.4  # nats, against the wish to stop early
_ECHO = 2.0  # nats, for saying a thing twice
_RELATED, _SAME = 0.3, 0.65  # cosines in the lexicon: "slicing" and "knife"; "kids" and "children"
# In nats below the likeliest word. One noun may well replace another, but to skip an article or a
# verb for the sake of a noun breaks the grammar.
_OTHER_THING, _OTHER_TURN = 4.0, 1.5
_UNNATURAL = 50.0


class Steering(NamedTuple):
    worth: Tensor
    """Clips x words, in nats."""
    meanings: Tensor
    """The lexicon's codes."""
    kinds: Tensor
    """Each word's class; 0 is a function word."""


def steer(
    steering: Steering, clips: Tensor, said: Tensor, ending: Tensor, chances: Tensor, words: Tensor
) -> tuple[Tensor, Tensor]:
    """Scores in place of the log-probabilities of ending and of `words`, the likeliest first."""
    options, earlier = (embedding(numbers, steering.meanings) for numbers in (words, said))
    squares = torch.linalg.vector_norm(options, dim=2).square()
    likeness = torch.bmm(options, earlier.mT).amax(dim=2) / squares.clamp_min(1)
    news = ((_SAME - likeness) / (_SAME - _RELATED)).clamp(0, 1)
    gain = _A_WORD + steering.worth[clips.unsqueeze(1), words] * news - _ECHO * (likeness > _SAME)

    kinds, likeliest = steering.kinds[words], torch.maximum(chances[:, 0], ending)
    turns = ((kinds != kinds[:, :1]) | (kinds == 0)) & (chances < chances[:, :1] - _OTHER_TURN)
    unnatural = turns | (chances < likeliest.unsqueeze(1) - _OTHER_THING)
    too_soon = ending < likeliest - _OTHER_TURN
    return ending - _UNNATURAL * too_soon, chances + gain - _UNNATURAL * unnatural
