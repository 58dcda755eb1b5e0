"""The batch sampler: clips, each with a few of its captions."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

Batch = list[tuple[int, list[int]]]
"""Pairs of an example's index and the indices of some of its captions."""


@dataclass(frozen=True)
class Batches:
    """An endless stream that is a function of the seed alone, so that it can start at any step.

    An epoch shows every caption once. A clip's captions come in groups, which share the work on
    the clip's features and on their own first words.
    """

    caption_counts: Sequence[int]
    clips_per_batch: int
    captions_per_clip: int
    seed: int

    @property
    def _groups(self) -> int:
        return sum(-(-count // self.captions_per_clip) for count in self.caption_counts)

    @property
    def per_epoch(self) -> int:
        return -(-self._groups // self.clips_per_batch)

    @property
    def smallest(self) -> int:
        """The fewest clips in a batch."""
        return self._groups // self.per_epoch

    def starting_at(self, step: int) -> Iterator[Batch]:
        size = self.per_epoch
        epoch, first = divmod(step, size)
        while True:
            random = np.random.default_rng([self.seed, epoch])
            groups = []
            for clip, count in enumerate(self.caption_counts):
                order = random.permutation(count).tolist()
                parts = -(-count // self.captions_per_clip)
                groups += [(clip, order[part::parts]) for part in range(parts)]
            for batch in np.array_split(random.permutation(len(groups)), size)[first:]:
                yield [groups[index] for index in batch]
            epoch, first = epoch + 1, 0
