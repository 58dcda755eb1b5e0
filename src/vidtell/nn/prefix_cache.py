"""The language model's states for every prefix that has been tried on one key frame."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from vidtell.backbones.language_model import EMPTY_PAST, WIDTH, LanguageModel

NO_PARENT = -1


class PrefixCache:
    """A trie of tokens after a prompt. Each node is run once, and attends only to its ancestors.

    So all hypotheses share one key-value cache, which is never copied for a beam or reordered.
    """

    def __init__(self, model: LanguageModel, prompt: Sequence[int], image: Tensor) -> None:
        self.model, self._prompt, self._image = model, list(prompt), image.view(-1, WIDTH)
        self.nodes: dict[tuple[int, int], int] = {}
        """(parent, token) to node, in the order of their numbers."""
        self.hidden = image.new_zeros(0, WIDTH)  # (nodes that have been run, width)
        self.likely: Tensor | None = None  # (those nodes, k): their likeliest tokens, if kept
        self._past: Tensor | None = None

    def child(self, parent: int, token: int) -> int:
        return self.nodes.setdefault((parent, token), len(self.nodes))

    def states(self, nodes: Sequence[int]) -> Tensor:
        """(nodes, width) last hidden states."""
        if len(self.hidden) < len(self.nodes):
            self._run()
        return self.hidden[list(nodes)].float()

    def _run(self) -> None:
        if self._past is None:  # a new cache, or one read from disk
            self._past, self.hidden = EMPTY_PAST, self.hidden[:0]
        offset, done = len(self._prompt), self._past.shape[3]
        parents = [*range(NO_PARENT, offset - 1), *(offset + parent for parent, _ in self.nodes)]
        tokens = [*self._prompt, *(token for _, token in self.nodes)]
        visible = np.eye(len(parents), dtype=bool)
        for row in range(1, len(parents)):
            visible[row] |= visible[parents[row]]
        new = torch.from_numpy(visible[done:])
        mask = torch.zeros(new.shape).masked_fill(~new, -1e9)
        inputs = torch.tensor(tokens[done:]), self._image, new.sum(dim=1) - 1, mask, self._past
        hidden, present = self.model.states(*inputs)
        self._past = torch.cat([self._past.to(present), present], dim=3)
        self.hidden = torch.cat([self.hidden.to(hidden), hidden[max(offset - done, 0) :]])
        self.likely = None
