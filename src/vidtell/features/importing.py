"""Checking features that were made elsewhere, and bringing them into a store."""

import hashlib
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from vidtell.backbones.spec import Imported
from vidtell.data.ids import pair_ids
from vidtell.errors import VidtellError
from vidtell.features.array_files import Archive
from vidtell.features.clip import ClipFeatures, Track, compact
from vidtell.features.store import FeatureStore, Origin
from vidtell.messages import counted, listed

_BATCH_BYTES = 32 << 20  # of one transaction, and so of what is in memory
_VOTERS = 25  # the clips that settle a channel's width, so that one odd file cannot

Vectors = NDArray[np.floating]


@dataclass(frozen=True)
class Feed:
    """One channel of an import."""

    archive: Archive
    backbone: str | None = None
    """What the features are declared to be."""
    steps: int | None = None
    """Keep at most this many, equally spaced."""

    def read(self, clip: str, width: int | None = None) -> Vectors:
        """A clip's steps x width, or an error that says what is wrong with them."""
        array = self.archive[clip]
        place = f"{self.archive.path}: {clip!r}"
        if array.dtype.kind not in "fiu" or not array.size or not array.ndim:
            raise VidtellError(f"{place} is not an array of numbers")
        vectors = np.atleast_2d(array.squeeze() if array.ndim > 2 else array)
        if vectors.ndim > 2 or (width and vectors.shape[1] != width):
            raise VidtellError(f"{place} has shape {array.shape}, not steps x {width or 'width'}")
        if np.isnan(vectors).any():
            raise VidtellError(f"{place} has NaN values")
        if self.steps and len(vectors) > self.steps:
            vectors = vectors[(_shares(self.steps) * len(vectors)).astype(int)]
        vectors = compact(vectors)
        if np.isinf(vectors).any():
            raise VidtellError(f"{place} has infinite values")
        if not vectors.any():
            raise VidtellError(f"{place} is all zero")
        return vectors

    def describe(self) -> Imported:
        sound = list(islice(self._sound(), _VOTERS))
        [(width, _)] = Counter(vectors.shape[1] for vectors in sound).most_common(1)
        return Imported(
            backbone=self.backbone or self.archive.path.resolve().name,
            width=width,
            steps=self.steps,
            fingerprint=None if self.backbone else _digest(sound[:1]),
        )

    def continues(self, store: FeatureStore, name: str) -> bool:
        """Whether these undeclared features have a clip in common with the store's, unchanged."""
        channel = store.spec.get(name)
        if self.backbone or not isinstance(channel, Imported) or channel.steps != self.steps:
            return False
        for clip in islice((clip for clip in store if clip in self.archive), _VOTERS):
            with suppress(VidtellError):
                if np.array_equal(self.read(clip), store[clip].tracks[name].vectors):
                    return True
        return False

    def _sound(self) -> Iterator[Vectors]:
        faults = []
        for clip in self.archive:
            try:
                yield self.read(clip)
            except VidtellError as error:
                faults.append(str(error))
        if len(faults) == len(self.archive):
            raise VidtellError(f"no clip can be imported: {faults[0]}")


def pair_clips(feeds: Mapping[str, Feed]) -> tuple[list[str], list[str]]:
    """The clips that every channel has, and a message for each channel that has others.

    Where one channel's ids have folders that another's lack, the first channel's spelling stands.
    """
    first, *others = (feed.archive for feed in feeds.values())
    common = list(first)
    for other in others:
        other.rename({theirs: ours for ours, theirs in pair_ids(first, other, {}).items()})
        common = [clip for clip in common if clip in other]
        if not common:
            raise VidtellError(
                f"no id in common: {first.path} has ids like {next(iter(first))!r}, "
                f"but {other.path} has ids like {next(iter(other))!r}"
            )
    return common, [
        f"left out {counted(len(alone), 'clip')} with only {name} features: {listed(alone)}"
        for name, feed in feeds.items()
        if (alone := sorted(set(feed.archive).difference(common)))
    ]


def open_store(folder: Path, feeds: Mapping[str, Feed]) -> FeatureStore:
    """The store for these features: a new one, or one that holds more of the same."""
    known = {}
    if FeatureStore.exists(folder):
        with FeatureStore(folder) as store:
            known = {n: store.spec[n] for n, feed in feeds.items() if feed.continues(store, n)}
    spec = {name: known.get(name) or feed.describe() for name, feed in feeds.items()}
    return FeatureStore.create(folder, spec)


def import_clips(
    store: FeatureStore, feeds: Mapping[str, Feed], clips: Sequence[str]
) -> Iterator[bool | VidtellError]:
    """For each clip, yield whether it was new to the store, or why it was left out.

    The last of them are written when the iterator ends.
    """
    source = next(iter(feeds.values())).archive.path.resolve()
    batch: list[tuple[str, ClipFeatures, Origin]] = []
    size = 0
    for clip in clips:
        old = store.origin(clip)
        try:
            vectors = {n: feed.read(clip, store.spec[n].width) for n, feed in feeds.items()}
        except VidtellError as error:
            yield error
            continue
        origin = Origin(source, _digest(list(vectors.values())))
        if old and old.fingerprint == origin.fingerprint:
            yield False
        elif old and old.path != source:
            yield VidtellError(f"{source}: the store has another {clip!r}, from {old.path}")
        else:
            tracks = {name: Track(steps, _shares(len(steps))) for name, steps in vectors.items()}
            batch.append((clip, ClipFeatures(0.0, 0.0, tracks), origin))
            size += sum(steps.nbytes for steps in vectors.values())
            if size >= _BATCH_BYTES:
                store.put_many(batch)
                batch, size = [], 0
            yield True
    store.put_many(batch)


def _shares(steps: int) -> NDArray[np.float64]:
    """The middles of equal parts of 0 to 1."""
    return (np.arange(steps, dtype=np.float64) + 0.5) / steps


def _digest(arrays: Sequence[Vectors]) -> str:
    digest = hashlib.sha256()
    for array in arrays:
        digest.update(array.data)
    return digest.hexdigest()
