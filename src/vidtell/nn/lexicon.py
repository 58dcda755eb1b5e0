"""Zero-shot word scores: each word's text embedding, matched against the clip."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any

import torch
from torch import Tensor, nn

_SCALE = 400  # entries of unit vectors, times this, fit in int8


class Lexicon(nn.Module):
    """Every word's embedding from the text tower of each channel that has one.

    A decoder sees most words with too few clips to learn what they look like. Adding their match
    with the clip to their logits lets it name a hamster that it has only read about.

    Args:
        widths: of all the channels.
        text_channels: the channels that have a text tower.
        covered: the only tokens that get a row, if most of the vocabulary needs none.
    """

    rows: Tensor  # (vocabulary,): each token's row of `codes`
    codes: Tensor  # (rows, sum of widths): quantised embeddings; zero for function words
    centre: Tensor  # (sum of widths,): the mean embedding, which is subtracted

    def __init__(
        self,
        widths: Mapping[str, int],
        text_channels: Collection[str],
        vocabulary_size: int,
        state_width: int,
        covered: Sequence[int] | None = None,
    ) -> None:
        super().__init__()
        self.channels = [index for index, name in enumerate(widths) if name in text_channels]
        self.widths = [width for name, width in widths.items() if name in text_channels]
        rows = torch.arange(vocabulary_size)
        if covered is not None:  # the others share row 0, which stays zero
            rows.zero_()[list(covered)] = torch.arange(1, len(covered) + 1)
        self.register_buffer("rows", rows, persistent=False)
        self.register_buffer("codes", torch.zeros(int(rows.max()) + 1, sum(self.widths)))
        self.register_buffer("centre", torch.zeros(sum(self.widths)))
        self.match_weight = nn.Linear(state_width, len(text_channels))
        self.register_state_dict_post_hook(_codes_as_int8)  # type: ignore[no-untyped-call]

    def set_embeddings(self, tokens: Tensor, vectors: Tensor) -> None:
        """Store the towers' unit vectors for these tokens. The first call fixes the centre."""
        if not self.centre.any():
            self.centre.copy_(vectors.mean(dim=0))
        units = self.normalise(vectors - self.centre)
        self.codes[self.rows[tokens]] = (units * _SCALE).round().clamp(-127, 127)

    def normalise(self, vectors: Tensor) -> Tensor:
        """Scale each channel's part of each row to unit length."""
        parts = vectors.split(self.widths, dim=1)
        return torch.cat([nn.functional.normalize(part) for part in parts], dim=1)

    def match(self, means: Sequence[Tensor]) -> Tensor:
        """(clips, text channels, vocabulary) dot products with each channel's mean over time."""
        parts = zip(self.channels, self.codes.split(self.widths, dim=1), strict=True)
        matches = [(codes @ means[channel].T).T / _SCALE for channel, codes in parts]
        return torch.stack(matches, dim=1).to(self.codes.dtype)[..., self.rows]

    def weights(self, state: Tensor, selection: Tensor) -> Tensor:
        """(rows, text channels). A channel counts as far as the gate selects it or correlation."""
        weights: Tensor = nn.functional.softplus(self.match_weight(state)).to(state.dtype)
        if selection.shape[1]:
            weights = weights * (selection[:, self.channels] + selection[:, -1:])
        return weights


def _codes_as_int8(_: nn.Module, state: dict[str, Any], prefix: str, __: object) -> None:
    state[f"{prefix}codes"] = state[f"{prefix}codes"].to(torch.int8)
