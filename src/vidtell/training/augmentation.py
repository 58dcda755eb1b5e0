"""Regularisation: feature noise, dropped time steps, and dropout over a prefix tree."""

import torch
from torch import Tensor

from vidtell.nn.attention import Steps
from vidtell.nn.decoder import Dropout
from vidtell.nn.prefix_tree import PrefixTree
from vidtell.training.parallel import shard

_DROPOUT_MASKS = 211  # a prime, so that clips and depths spread over them


def augment(channel: Steps, noise: float, step_dropout: float) -> Steps:
    """Add Gaussian noise that is the same for all of a clip's steps, and mask some steps."""
    vectors, mask = channel
    if noise:
        vectors = vectors + noise * torch.randn_like(vectors[:, :1])
    if step_dropout:
        draws = torch.rand(mask.shape, device=mask.device).masked_fill(~mask, -1)
        mask = draws >= draws.amax(dim=1, keepdim=True).clamp_max(step_dropout)  # one always stays
        order = mask.to(torch.uint8).argsort(dim=1, descending=True, stable=True)  # padding last
        vectors, mask = vectors.take_along_dim(order.unsqueeze(-1), dim=1), mask.gather(1, order)
    return Steps(vectors, mask)


def tree_dropout(tree: PrefixTree, batch_size: int, rate: float) -> Dropout:
    """Dropout in which each node takes one of a few masks, by its depth and its clip.

    That draws few random numbers, and the same ones however the batch is sharded.
    """
    device = tree.clip.device
    clips = torch.arange(batch_size, device=device)[shard()][tree.clip]
    picks = (tree.depth * batch_size + clips) % _DROPOUT_MASKS

    def dropout(values: Tensor) -> Tensor:
        if not rate:
            return values
        keep = torch.rand(_DROPOUT_MASKS, values.shape[1], device=device) < 1 - rate
        return values * (keep / (1 - rate))[picks]

    return dropout
