"""What the backbones' text towers know of each word, from before any training here."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any

import torch
from torch import Tensor, nn

_SCALE = 400  # entries of unit vectors, times this, fit a byte


class Lexicon(nn.Module):
    """Every word's direction in each channel's space, so that a clip can be matched against it.

    A decoder sees most words with too few clips to learn what they look like. Adding their match
    to their logits lets it name a hamster that it has only read about.

    Args:
        widths: of all the channels.
        worded: the channels that have a text tower.
    """

    codes: Tensor
    """Words x the channels side by side. A row is zero for a word that looks like nothing."""
    centre: Tensor

    def __init__(
        self, widths: Mapping[str, int], worded: Collection[str], words: int, state_width: int
    ) -> None:
        super().__init__()
        self.places = [place for place, name in enumerate(widths) if name in worded]
        self.widths = [width for name, width in widths.items() if name in worded]
        self.register_buffer("codes", torch.zeros(words, sum(self.widths)))
        self.register_buffer("centre", torch.zeros(sum(self.widths)))
        self.trust = nn.Linear(state_width, len(worded))
        self.register_state_dict_post_hook(_codes_as_bytes)  # type: ignore[no-untyped-call]

    def enter(self, numbers: Tensor, vectors: Tensor) -> None:
        """Take in the towers' unit vectors for these words. The first words fix the centre."""
        if not self.centre.any():
            self.centre.copy_(vectors.mean(dim=0))
        units = self.unit(vectors - self.centre)
        self.codes[numbers] = (units * _SCALE).round().clamp(-127, 127)

    def unit(self, vectors: Tensor) -> Tensor:
        """Each channel's part of each row at unit length."""
        parts = vectors.split(self.widths, dim=1)
        return torch.cat([nn.functional.normalize(part) for part in parts], dim=1)

    def match(self, means: Sequence[Tensor]) -> Tensor:
        """Clips x channels x words, from each channel's mean over a clip's steps."""
        parts = zip(self.places, self.codes.split(self.widths, dim=1), strict=True)
        matches = [(codes @ means[place].T).T / _SCALE for place, codes in parts]
        return torch.stack(matches, dim=1).to(self.codes.dtype)

    def weights(self, hidden: Tensor, selection: Tensor) -> Tensor:
        """Rows x channels. A channel counts as far as the gate selects it, or the correlation."""
        weights: Tensor = nn.functional.softplus(self.trust(hidden)).to(hidden.dtype)
        if selection.shape[1]:
            weights = weights * (selection[:, self.places] + selection[:, -1:])
        return weights


def _codes_as_bytes(_: nn.Module, state: dict[str, Any], prefix: str, __: object) -> None:
    state[f"{prefix}codes"] = state[f"{prefix}codes"].to(torch.int8)
