"""Means, gains and significance of several systems' scores over seeds."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean, stdev

import numpy as np

from vidtell.experiments.published import COLUMNS, PUBLISHED
from vidtell.metrics import Scores
from vidtell.metrics.resampling import Statistics, randomisation_test


@dataclass(frozen=True)
class Cell:
    """One system on one metric, in points."""

    seeds: Sequence[float]
    gain: float | None
    """Per cent above the better single channel."""
    p_value: float | None
    """Of its difference from the first system."""
    published: float | None

    @property
    def mean(self) -> float:
        return fmean(self.seeds)

    @property
    def spread(self) -> float | None:
        """The standard deviation over seeds."""
        return stdev(self.seeds) if len(self.seeds) > 1 else None


Table = Mapping[str, Mapping[str, Cell]]
"""By system, then by metric."""


def tabulate(results: Mapping[str, Sequence[Scores]], published: str | None) -> Table:
    first = next(iter(results))
    metrics = [name for name in COLUMNS if name in results[first][0].statistics]
    points = {
        system: {name: [100 * run.statistics[name].corpus() for run in runs] for name in metrics}
        for system, runs in results.items()
    }
    singles = [points[system] for system in ("appearance", "motion") if system in points]
    pooled = {system: _pool(runs, metrics) for system, runs in results.items()}
    table: dict[str, dict[str, Cell]] = {}
    for system, own in points.items():
        p_values = randomisation_test(pooled[first], pooled[system]) if system != first else {}
        paper = dict(zip(COLUMNS, PUBLISHED.get(published or "", {}).get(system, ()), strict=False))
        table[system] = {}
        for name, seeds in own.items():
            base = max((fmean(single[name]) for single in singles), default=0)
            gain = 100 * (fmean(seeds) / base - 1) if base else None
            table[system][name] = Cell(seeds, gain, p_values.get(name), paper.get(name))
    return table


def _pool(runs: Sequence[Scores], metrics: Sequence[str]) -> dict[str, Statistics]:
    """A clip's counts from all seeds together, so that the test swaps clips, not single runs."""
    return {
        name: Statistics(
            np.sum([run.statistics[name].rows for run in runs], axis=0),
            runs[0].statistics[name].formula,
        )
        for name in metrics
    }
