"""Bootstrap intervals and randomisation tests, from each clip's sufficient statistics."""

from collections import defaultdict
from collections.abc import Callable, Mapping
from typing import NamedTuple, Self

import numpy as np

from vidtell.metrics.arrays import Floats

RESAMPLES = 1_000
SHUFFLES = 10_000
_SEED = 0
_BATCH = 100
_EPSILON = 1e-12

Interval = tuple[float, float]


class Statistics(NamedTuple):
    """A row of counts for each clip, and the formula for the score of a row or a sum of rows."""

    rows: Floats  # (clips, counts)
    formula: Callable[[Floats], Floats]

    @classmethod
    def mean_of(cls, scores: Floats) -> Self:
        """For a metric whose corpus score is the mean of its clips' scores."""
        return cls(np.column_stack([scores, np.ones_like(scores)]), _mean)

    def corpus(self) -> float:
        return float(self.formula(self.rows.sum(axis=0, keepdims=True))[0])


def _mean(sums: Floats) -> Floats:
    return sums[:, 0] / sums[:, 1]


System = Mapping[str, Statistics]


def bootstrap(system: System) -> dict[str, Floats]:
    """Each metric's score on clips drawn with replacement. Every system gets the same draws."""
    clips, random = len(next(iter(system.values())).rows), np.random.default_rng(_SEED)
    samples = defaultdict(list)
    for _ in range(RESAMPLES // _BATCH):
        picks = random.integers(clips, size=(_BATCH, clips))
        weights = np.array([np.bincount(row, minlength=clips) for row in picks], np.float64)
        for name, statistics in system.items():
            samples[name].append(statistics.formula(weights @ statistics.rows))
    return {name: np.concatenate(scores) for name, scores in samples.items()}


def interval(samples: Floats) -> Interval:
    """The middle 95% of the samples."""
    ordered, tail = np.sort(samples), len(samples) // 40
    return float(ordered[tail]), float(ordered[-1 - tail])


def randomisation_test(first: System, second: System) -> dict[str, float]:
    """Two-sided p-values: how often swapping clips between the systems gives as large a gap."""
    clips, random = len(next(iter(first.values())).rows), np.random.default_rng(_SEED)
    changes = {name: second[name].rows - first[name].rows for name in first}
    moved = defaultdict(list)
    for _ in range(SHUFFLES // _BATCH):
        swaps = random.integers(2, size=(_BATCH, clips), dtype=bool).astype(np.float64)
        for name, change in changes.items():
            moved[name].append(swaps @ change)
    p_values = {}
    for name, one in first.items():
        other, shift = second[name], np.vstack(moved[name])  # (shuffles, counts)
        gaps = one.formula(one.rows.sum(0) + shift) - other.formula(other.rows.sum(0) - shift)
        as_large = abs(gaps) >= abs(one.corpus() - other.corpus()) - _EPSILON
        p_values[name] = (int(as_large.sum()) + 1) / (SHUFFLES + 1)
    return p_values
