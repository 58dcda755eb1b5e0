"""Which words people would use of a clip, before any sentence is begun."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn


class Forecast(nn.Module):
    """For each word, the logit of the root of the share of a clip's captions that have it.

    It starts at zero, and is fitted apart from the decoder.
    """

    rarity: Tensor
    """In nats, how far each word narrows down the clips; zero for function words."""

    def __init__(self, inputs: int, channels: int, width: int, words: int) -> None:
        super().__init__()
        self.hidden = nn.Parameter(torch.zeros(width, inputs))
        self.trust = nn.Parameter(torch.zeros(channels))
        self.vectors = nn.Parameter(torch.zeros(words, width))
        self.word_bias = nn.Parameter(torch.zeros(words))
        self.register_buffer("rarity", torch.zeros(words))

    def forward(self, means: Sequence[Tensor], matches: Tensor) -> Tensor:
        hidden = nn.functional.linear(torch.cat(list(means), dim=1), self.hidden).tanh()
        matched = (matches * self.trust.unsqueeze(1)).sum(dim=1)
        return nn.functional.linear(hidden, self.vectors, self.word_bias) + matched
