"""Features for clips that have captions but no video.

A clip's words, through the lexicon, predict under a third of the variance of its features. Its
pseudo-features are that prediction plus the residual of a random real clip, the donor. They are
then as noisy as a video's, and the decoder does not learn to trust them more.
"""

from collections.abc import Mapping, Sequence
from itertools import accumulate

import torch
from torch import Tensor, nn

from vidtell.features.clip import ClipFeatures
from vidtell.model.model import Model
from vidtell.nn.attention import Steps
from vidtell.nn.lexicon import Lexicon
from vidtell.training.word_statistics import WordStatistics

_MAX_DONORS = 5000
_RIDGE = 3000
_PRIOR_SLOPE = 0.3
_PRIOR_CLIPS = 20  # the prior's strength


class PseudoFeatures:
    """`donors` are the training clips that `features` has."""

    def __init__(
        self,
        model: Model,
        lexicon: Lexicon,
        statistics: WordStatistics,
        features: Mapping[str, ClipFeatures],
        donors: Sequence[str],
    ) -> None:
        self._model, self._lexicon = model, lexicon
        self._statistics, self._features = statistics, features
        self._donors = donors[:: len(donors) // _MAX_DONORS + 1]
        if not self._donors:
            eyes = (torch.eye(width, device=model.device) for width in lexicon.widths)
            self._maps = [_PRIOR_SLOPE * eye for eye in eyes]
            return
        each = (model.collate([features[donor]]) for donor in self._donors)
        means = [[inputs[name].mean() for name in model.text_channels] for inputs in each]
        targets = map(torch.cat, zip(*means, strict=True))
        self._maps = list(map(_ridge_regression, self._embed(self._donors), targets))

    def collate(self, clips: Sequence[str], rate: float) -> dict[str, Steps]:
        """The decoder's input. A clip with video gets pseudo-features too, at this `rate`."""
        model = self._model
        swapped = (torch.rand(len(clips)) < rate).tolist()
        rows = [row for row, clip in enumerate(clips) if swapped[row] or clip not in self._features]
        sources = list(clips)
        if self._donors:
            draws = torch.randint(len(self._donors), (len(rows),)).tolist()
            for row, draw in zip(rows, draws, strict=True):
                sources[row] = self._donors[draw]
            inputs = model.collate([self._features[clip] for clip in sources])
        else:
            mask = torch.ones(len(clips), 1, dtype=torch.bool, device=model.device)
            inputs = {
                name: Steps(torch.randn(len(clips), 1, width, device=model.device), mask)
                for name, width in model.widths.items()
            }
        if not rows:
            return inputs
        shifts = self._embed([clips[row] for row in rows])
        if self._donors:
            donated = self._embed([sources[row] for row in rows])
            shifts = [own - other for own, other in zip(shifts, donated, strict=True)]
        for name, shift, matrix in zip(model.text_channels, shifts, self._maps, strict=True):
            inputs[name].vectors[rows] += (shift @ matrix).unsqueeze(1)
        for name in inputs.keys() - model.text_channels:  # missing, so set to the training mean
            inputs[name].vectors[rows] = 0
        return inputs

    def _embed(self, clips: Sequence[str]) -> list[Tensor]:
        """For each text channel, the (clips, width) TF-IDF sum of words, with unit variance."""
        codes = self._lexicon.codes
        bags = [self._statistics.tf_idf(clip) for clip in clips]
        tokens = torch.tensor([token for bag in bags for token in bag], dtype=torch.int64)
        starts = torch.tensor([0, *accumulate(map(len, bags[:-1]))], device=codes.device)
        weights = torch.tensor([weight for bag in bags for weight in bag.values()]).to(codes)
        sums = nn.functional.embedding_bag(
            tokens.to(codes.device), codes, starts, mode="sum", per_sample_weights=weights
        )
        parts = self._lexicon.normalise(sums).split(self._lexicon.widths, dim=1)
        return [part * part.shape[1] ** 0.5 for part in parts]


def _ridge_regression(inputs: Tensor, targets: Tensor) -> Tensor:
    """The (width, width) map from inputs to targets, shrunk towards a multiple of the identity."""
    inputs, targets = inputs - inputs.mean(dim=0), targets - targets.mean(dim=0)
    width = inputs.shape[1]
    prior = _PRIOR_CLIPS * width
    slope = ((inputs * targets).sum() + _PRIOR_SLOPE * prior) / (inputs.square().sum() + prior)
    identity = torch.eye(width, device=inputs.device)
    rest: Tensor = torch.linalg.solve(
        inputs.T @ inputs + _RIDGE * identity, inputs.T @ (targets - slope * inputs)
    )
    return slope * identity + rest
