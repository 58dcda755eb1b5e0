"""Data-parallel training: each worker takes a shard of every batch, and gradients are summed.

All draw the whole batch's random numbers, so the number of workers changes only the rounding.
"""

from collections.abc import Sequence

import torch
from torch import Tensor

from vidtell import workers


def shard() -> slice:
    """This worker's clips of a batch."""
    team = workers.current()
    return slice(team.rank, None, team.count)


def all_reduce(tensors: Sequence[Tensor]) -> None:
    """Replace each tensor with its sum over the workers."""
    if workers.current().count > 1:
        joined = torch.cat([tensor.flatten() for tensor in tensors])
        torch.distributed.all_reduce(joined)
        for tensor, total in zip(tensors, joined.split([t.numel() for t in tensors]), strict=True):
            tensor.copy_(total.view_as(tensor))
