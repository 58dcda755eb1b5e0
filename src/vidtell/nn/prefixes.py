"""Captions as a tree of prefixes: those of one clip that begin alike share their states."""

from collections.abc import Sequence
from itertools import accumulate
from typing import NamedTuple

import torch
from torch import Tensor

from vidtell.text.vocabulary import END


class Prefixes(NamedTuple):
    """One node for each distinct prefix, shortest first, and one token for each word to predict."""

    levels: list[int]
    """How many nodes there are of each length."""
    clip: Tensor
    parent: Tensor
    """Each node's place in the level before, or its clip in the first level."""
    word: Tensor
    """Each node's last word."""
    token_node: Tensor
    token_word: Tensor
    token_caption: Tensor
    caption_clip: Tensor


def share_prefixes(
    captions: Sequence[Sequence[Sequence[int]]], device: torch.device | None = None
) -> Prefixes:
    """Build the tree from each clip's captions, given with their END if they have one."""
    levels: list[dict[tuple[int, int, int], int]] = []
    tokens = []
    caption_clip: list[int] = []
    for clip, own in enumerate(captions):
        for caption in own:
            place, previous = clip, END
            for depth, word in enumerate(caption):
                if depth == len(levels):
                    levels.append({})
                place = levels[depth].setdefault((clip, place, previous), len(levels[depth]))
                tokens.append((depth, place, word, len(caption_clip)))
                previous = word
            caption_clip.append(clip)
    sizes = [len(level) for level in levels]
    starts = torch.tensor([0, *accumulate(sizes)], device=device)
    nodes = torch.tensor([node for level in levels for node in level], device=device).T.contiguous()
    depths, places, words, owners = torch.tensor(tokens, device=device).T.contiguous()
    clips = torch.tensor(caption_clip, device=device)
    return Prefixes(
        sizes, nodes[0], nodes[1], nodes[2], starts[depths] + places, words, owners, clips
    )
