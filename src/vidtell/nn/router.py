"""Nearest-neighbour routing: is this clip like one that the model was taught?"""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn

_ALONE = 0.7  # the cosine within which a clip shows much the same scene
_SUBJECT = 0.35  # the cosine within which two clips show the same kind of thing
_SLACK = 0.1


class Router(nn.Module):
    """Each taught clip claims those that are about as near to it as its nearest taught one.

    So a subject that was taught by several clips is recognised in new ones, while a lone correction
    reaches only its own scene.
    """

    anchors: Tensor  # (taught clips, sum of widths), from `embed`
    thresholds: Tensor  # (taught clips,) cosines

    def __init__(self, width: int) -> None:
        super().__init__()
        self.register_buffer("anchors", torch.zeros(0, width))
        self.register_buffer("thresholds", torch.zeros(0))
        self.register_load_state_dict_pre_hook(_resize)  # type: ignore[no-untyped-call]

    @staticmethod
    def embed(means: Sequence[Tensor]) -> Tensor:
        """(clips, sum of widths) unit vectors, from each channel's standardised mean."""
        units = [nn.functional.normalize(mean) for mean in means]
        return nn.functional.normalize(torch.cat(units, dim=1))

    def add(self, anchors: Tensor) -> None:
        self.anchors = torch.cat([self.anchors, anchors.to(self.anchors)])
        nearest = []
        for block in self.anchors.split(1024):
            cosines = block @ self.anchors.T
            nearest.append(cosines.masked_fill(cosines > 0.999, -1).amax(dim=1))  # not itself
        cosine = torch.cat(nearest)
        self.thresholds = torch.where(
            cosine < _SUBJECT, _ALONE, (cosine - _SLACK).clamp(_SUBJECT, _ALONE)
        )

    def forward(self, clips: Tensor) -> Tensor:
        """(clips,): True where some taught clip claims it."""
        return (clips @ self.anchors.T >= self.thresholds).any(dim=1)

    def same_scene(self, clips: Tensor) -> Tensor:
        """(clips,): True where it shows much the same as a taught clip."""
        return (clips @ self.anchors.T >= _ALONE).any(dim=1)


def _resize(router: nn.Module, state: dict[str, Any], prefix: str, *_: object) -> None:
    for name, buffer in router.named_buffers():
        setattr(router, name, buffer.new_zeros(state.get(prefix + name, buffer).shape))
