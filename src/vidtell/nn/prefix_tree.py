"""Captions as a trie, so that those of one clip that begin alike share their decoder states."""

from collections.abc import Sequence
from itertools import accumulate
from typing import NamedTuple

import torch
from torch import Tensor


class PrefixTree(NamedTuple):
    """A node for each distinct prefix, shortest first, and a target for each token to predict."""

    levels: list[int]  # the number of nodes at each depth
    clip: Tensor  # (nodes,)
    parent: Tensor  # (nodes,): an index into the previous level; in the first level, the clip
    token: Tensor  # (nodes,): the prefix's last token
    target_node: Tensor  # (targets,): the node that predicts it
    target_token: Tensor  # (targets,)
    target_caption: Tensor  # (targets,)
    caption_clip: Tensor  # (captions,)

    @property
    def depth(self) -> Tensor:
        """(nodes,)"""
        return torch.repeat_interleave(torch.tensor(self.levels)).to(self.clip.device)


def build_prefix_tree(
    captions: Sequence[Sequence[Sequence[int]]], bos: int, device: torch.device | None = None
) -> PrefixTree:
    """The trie of each clip's captions. Each root holds the `bos` token."""
    levels: list[dict[tuple[int, int, int], int]] = []
    targets = []
    caption_clip: list[int] = []
    for clip, own in enumerate(captions):
        for caption in own:
            node, previous = clip, bos
            for depth, token in enumerate(caption):
                if depth == len(levels):
                    levels.append({})
                node = levels[depth].setdefault((clip, node, previous), len(levels[depth]))
                targets.append((depth, node, token, len(caption_clip)))
                previous = token
            caption_clip.append(clip)
    sizes = [len(level) for level in levels]
    starts = torch.tensor([0, *accumulate(sizes)], device=device)
    nodes = torch.tensor([node for level in levels for node in level], device=device).T.contiguous()
    depths, indices, tokens, owners = torch.tensor(targets, device=device).T.contiguous()
    clips = torch.tensor(caption_clip, device=device)
    return PrefixTree(
        sizes, nodes[0], nodes[1], nodes[2], starts[depths] + indices, tokens, owners, clips
    )
