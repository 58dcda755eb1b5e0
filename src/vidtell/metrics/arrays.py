"""Ragged data in flat arrays, so that whole corpora are scored without a loop in Python."""

from collections import defaultdict
from collections.abc import Iterable
from itertools import count
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

Ints = NDArray[np.integer[Any]]
Floats = NDArray[np.float64]
Flags = NDArray[np.bool_]


def starts_of(sizes: Ints) -> Ints:
    """Where each block begins when blocks of these sizes are concatenated."""
    return np.cumsum(sizes) - sizes


def expand(starts: Ints, sizes: Ints) -> tuple[Ints, Ints]:
    """List every member of every range: the number of its range, and the member."""
    owner = np.repeat(np.arange(len(sizes)), sizes)
    return owner, np.arange(len(owner)) + (starts - starts_of(sizes))[owner]


def run_starts(values: Ints) -> Ints:
    """The index at which each run of equal values begins."""
    changes = np.ones(len(values), dtype=bool)
    changes[1:] = values[1:] != values[:-1]
    return np.flatnonzero(changes)


def stable_order(keys: Ints) -> Ints:
    """The indices that sort the keys, with equal keys left in their order."""
    bits = len(keys).bit_length()
    if keys.min(initial=0) < 0 or int(keys.max(initial=0)).bit_length() + bits > 63:
        return np.argsort(keys, kind="stable")
    # Sorting values is several times faster than sorting indices, so each key carries its index.
    return np.asarray(np.sort(keys << bits | np.arange(len(keys))) & (1 << bits) - 1)


def distinct(values: Ints) -> Ints:
    """The different values, sorted. `np.unique` hashes, which is much slower on so many."""
    values = np.sort(values)
    return values[run_starts(values)]


def find(keys: Ints, queries: Ints) -> tuple[Ints, Ints]:
    """The indices of the queries that are among the sorted `keys`, and their places there."""
    places = np.searchsorted(keys, queries)
    found = np.flatnonzero(places < len(keys))
    found = found[keys[places[found]] == queries[found]]
    return found, places[found]


def sum_by(groups: Ints, values: Floats | Ints | Flags, size: int) -> Floats:
    """Add up the values of each of `size` groups."""
    return np.bincount(groups, values, size).astype(np.float64, copy=False)


def ratio(top: Floats | Ints, bottom: Floats | Ints) -> Floats:
    """Divide, with 0 wherever the divisor is 0."""
    return np.asarray(np.divide(top, bottom, out=np.zeros(top.shape), where=bottom != 0))


class Multimap(NamedTuple):
    """Integer keys with any number of values each, in the order in which they were given."""

    keys: Ints
    bounds: Ints
    values: Ints

    @classmethod
    def of(cls, keys: Ints, values: Ints | None = None) -> Self:
        """Group `values` by their keys; without values, each key maps to its own indices."""
        order = stable_order(keys)
        return cls.of_sorted(keys[order], order if values is None else values[order])

    @classmethod
    def of_sorted(cls, keys: Ints, values: Ints) -> Self:
        starts = run_starts(keys)
        return cls(keys[starts], np.append(starts, len(keys)), values)

    def lookup(self, queries: Ints) -> tuple[Ints, Ints]:
        """Every value of every query: the index of the query, and the value."""
        found, places = find(self.keys, queries)
        starts = self.bounds[places]
        owner, rows = expand(starts, self.bounds[places + 1] - starts)
        return found[owner], self.values[rows]


class Sentences(NamedTuple):
    """Concatenated sentences, with each word as its index in `vocabulary`."""

    vocabulary: dict[str, int]
    words: Ints
    lengths: Ints

    @classmethod
    def of(cls, sentences: Iterable[list[str]]) -> Self:
        vocabulary: defaultdict[str, int] = defaultdict(count().__next__)
        number = vocabulary.__getitem__
        words: list[int] = []
        lengths = []
        for sentence in sentences:
            words += map(number, sentence)
            lengths.append(len(sentence))
        return cls(dict(vocabulary), np.array(words, np.int64), np.array(lengths, np.int64))

    def layout(self) -> tuple[Ints, Ints]:
        """For each word: its sentence, and how many words run from it to that sentence's end."""
        sentence = np.repeat(np.arange(len(self.lengths)), self.lengths)
        return sentence, np.cumsum(self.lengths)[sentence] - np.arange(len(sentence))
