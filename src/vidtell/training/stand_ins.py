"""Features for clips that have captions but no video.

A clip's words, through the lexicon, foretell under a third of the variance of its features. A
stand-in is what they foretell, plus the rest from a real clip drawn afresh each time. It is then as
vague as a video is, and the decoder does not learn to trust it more.
"""

from collections.abc import Mapping, Sequence
from itertools import accumulate

import torch
from torch import Tensor, nn

from vidtell.features.clip import ClipFeatures
from vidtell.model.model import Model
from vidtell.nn.attention import Steps
from vidtell.nn.lexicon import Lexicon
from vidtell.training.evidence import Evidence

_MOST_DONORS = 5000
_RIDGE = 3000
_USUAL_SLOPE = 0.3
_USUAL_SLOPE_WORTH = 20  # clips


class StandIns:
    """`features` has the clips with video, of which `seen` are for training."""

    def __init__(
        self,
        model: Model,
        lexicon: Lexicon,
        evidence: Evidence,
        features: Mapping[str, ClipFeatures],
        seen: Sequence[str],
    ) -> None:
        self._model, self._lexicon = model, lexicon
        self._evidence, self._features = evidence, features
        self._donors = seen[:: len(seen) // _MOST_DONORS + 1]
        self._maps = [_USUAL_SLOPE * torch.eye(w, device=model.device) for w in lexicon.widths]
        if self._donors:
            means = [[c.mean() for c in model.channels([features[d]])] for d in self._donors]
            self._maps = [
                _fit(meanings, torch.cat([clip[place] for clip in means]))
                for place, meanings in zip(
                    lexicon.places, self._meanings(self._donors), strict=True
                )
            ]

    def channels(self, clips: Sequence[str], share: float) -> list[Steps]:
        """The decoder's input. A `share` of the clips that have video get a stand-in too."""
        device = self._model.device
        swapped = (torch.rand(len(clips)) < share).tolist()
        rows = [row for row, clip in enumerate(clips) if swapped[row] or clip not in self._features]
        shown = list(clips)
        if self._donors:
            draws = torch.randint(len(self._donors), (len(rows),)).tolist()
            for row, draw in zip(rows, draws, strict=True):
                shown[row] = self._donors[draw]
            channels = self._model.channels([self._features[clip] for clip in shown])
        else:
            mask = torch.ones(len(clips), 1, dtype=torch.bool, device=device)
            channels = [
                Steps(torch.randn(len(clips), 1, channel.width, device=device), mask)
                for channel in self._model.features.values()
            ]
        if not rows:
            return channels
        meanings = self._meanings([clips[row] for row in rows])
        if self._donors:
            lent = self._meanings([shown[row] for row in rows])
            meanings = [own - other for own, other in zip(meanings, lent, strict=True)]
        for place, channel in enumerate(channels):
            if place in self._lexicon.places:
                part = self._lexicon.places.index(place)
                channel.vectors[rows] += (meanings[part] @ self._maps[part]).unsqueeze(1)
            else:  # with no text tower it is missing, and the training mean says nothing
                channel.vectors[rows] = 0
        return channels

    def _meanings(self, clips: Sequence[str]) -> list[Tensor]:
        """In each channel, the direction of each clip's words, with entries of size one."""
        codes = self._lexicon.codes
        bags = [self._evidence.bag(clip) for clip in clips]
        words = torch.tensor([word for bag in bags for word in bag], dtype=torch.int64)
        starts = torch.tensor([0, *accumulate(map(len, bags[:-1]))])
        weights = torch.tensor([weight for bag in bags for weight in bag.values()])
        sums = nn.functional.embedding_bag(
            words.to(codes.device),
            codes,
            starts.to(codes.device),
            mode="sum",
            per_sample_weights=weights.to(codes),
        )
        parts = self._lexicon.unit(sums).split(self._lexicon.widths, dim=1)
        return [part * part.shape[1] ** 0.5 for part in parts]


def _fit(meanings: Tensor, features: Tensor) -> Tensor:
    """The linear map from one to the other, which stays near a plain rescaling if clips are few."""
    meanings, features = meanings - meanings.mean(dim=0), features - features.mean(dim=0)
    width = meanings.shape[1]
    prior = _USUAL_SLOPE_WORTH * width
    slope = ((meanings * features).sum() + _USUAL_SLOPE * prior) / (meanings.square().sum() + prior)
    same = torch.eye(width, device=meanings.device)
    rest: Tensor = torch.linalg.solve(
        meanings.T @ meanings + _RIDGE * same, meanings.T @ (features - slope * meanings)
    )
    return slope * same + rest
