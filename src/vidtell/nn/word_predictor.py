"""Which words people would use of a clip, predicted before any sentence is begun."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn


class WordPredictor(nn.Module):
    """A multi-label word predictor, with square-root frequency targets.

    It starts at zero, and is fitted apart from the decoder.
    """

    idf: Tensor  # (vocabulary,): inverse document frequency over clips; zero for function words

    def __init__(self, inputs: int, text_channels: int, width: int, vocabulary_size: int) -> None:
        super().__init__()
        self.hidden = nn.Parameter(torch.zeros(width, inputs))
        self.match_weight = nn.Parameter(torch.zeros(text_channels))
        self.vectors = nn.Parameter(torch.zeros(vocabulary_size, width))
        self.word_bias = nn.Parameter(torch.zeros(vocabulary_size))
        self.register_buffer("idf", torch.zeros(vocabulary_size))

    def forward(self, means: Sequence[Tensor], matches: Tensor) -> Tensor:
        """(clips, vocabulary) logits, from each channel's mean and the lexicon's matches."""
        hidden = nn.functional.linear(torch.cat(list(means), dim=1), self.hidden).tanh()
        matched = (matches * self.match_weight.unsqueeze(1)).sum(dim=1)
        return nn.functional.linear(hidden, self.vectors, self.word_bias) + matched
