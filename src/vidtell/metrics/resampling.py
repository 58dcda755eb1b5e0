"""Scores as functions of sums over clips, which makes intervals and paired tests cheap."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np

from vidtell.metrics.arrays import Floats

RESAMPLES = 1_000
SHUFFLES = 10_000
_SEED = 0
_AT_ONCE = 100
_ROUNDING = 1e-12

Interval = tuple[float, float]


@dataclass(frozen=True)
class Statistics:
    """A row of counts for each clip, and the formula for the score of a row or a sum of rows."""

    rows: Floats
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


def _clips(system: System) -> int:
    return len(next(iter(system.values())).rows)


def _weighted_sums(rows: Mapping[str, Floats], weights: Iterator[Floats]) -> dict[str, Floats]:
    """For each metric, the sums of its rows under each of many weightings of the clips."""
    together = np.hstack(list(rows.values()))
    sums = np.vstack([block @ together for block in weights])
    ends = np.cumsum([part.shape[1] for part in rows.values()])
    return dict(zip(rows, np.hsplit(sums, ends[:-1]), strict=True))


def bootstrap(system: System) -> dict[str, Floats]:
    """Each metric's score on clips drawn with replacement. Every system gets the same draws."""
    clips, random = _clips(system), np.random.default_rng(_SEED)

    def draw() -> Floats:
        picks = random.integers(clips, size=(_AT_ONCE, clips))
        return np.array([np.bincount(row, minlength=clips) for row in picks], np.float64)

    rows = {name: statistics.rows for name, statistics in system.items()}
    sums = _weighted_sums(rows, (draw() for _ in range(RESAMPLES // _AT_ONCE)))
    return {name: system[name].formula(sums[name]) for name in system}


def interval(samples: Floats) -> Interval:
    """The middle 95% of the samples."""
    ordered, tail = np.sort(samples), len(samples) // 40
    return float(ordered[tail]), float(ordered[-1 - tail])


def randomisation_test(first: System, second: System) -> dict[str, float]:
    """Two-sided p-values: how often swapping clips between the systems gives as large a gap."""
    random = np.random.default_rng(_SEED)
    swaps = (
        random.integers(2, size=(_AT_ONCE, _clips(first)), dtype=bool).astype(np.float64)
        for _ in range(SHUFFLES // _AT_ONCE)
    )
    moved = _weighted_sums({name: second[name].rows - first[name].rows for name in first}, swaps)
    p_values = {}
    for name, one in first.items():
        other = second[name]
        gaps = one.formula(one.rows.sum(axis=0) + moved[name])
        gaps -= other.formula(other.rows.sum(axis=0) - moved[name])
        as_large = abs(gaps) >= abs(one.corpus() - other.corpus()) - _ROUNDING
        p_values[name] = (int(as_large.sum()) + 1) / (SHUFFLES + 1)
    return p_values
