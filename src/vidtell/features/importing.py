"""Checking features that were made elsewhere, and bringing them into a store."""

import hashlib
from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from vidtell.backbones.spec import Imported, compact
from vidtell.data.ids import pair_ids
from vidtell.errors import VidtellError
from vidtell.features.array_files import ArrayFiles
from vidtell.features.clip import ClipFeatures, Track
from vidtell.features.store import FeatureStore, Origin, Summary
from vidtell.messages import counted, listed
from vidtell.options import AnyPath
from vidtell.progress import Reporter, reporter

_BATCH_BYTES = 32 << 20  # of one transaction, and so of what is in memory
_SAMPLE = 25  # clips whose commonest width is the channel's, so that one odd file cannot set it

Vectors = NDArray[np.floating]


def import_features(
    sources: Mapping[str, AnyPath],
    output: AnyPath,
    *,
    names: Mapping[str, str | None] | None = None,
    keys: Mapping[str, str | None] | None = None,
    steps: int | None = None,
    verbose: bool = False,
) -> Summary:
    """Add to the store `output` the arrays in each channel's file or folder.

    By channel, `names` say what made the features, and `keys` which array to take where a clip has
    several. At most `steps` equally spaced steps are kept.
    """
    names, keys, report = names or {}, keys or {}, reporter(verbose)
    if stray := [
        name for name, value in (*names.items(), *keys.items()) if name not in sources and value
    ]:
        raise VidtellError(f"a name or key is given for {stray[0]}, but no {stray[0]} features")
    if not sources or not all(map(str.isidentifier, sources)) or (steps is not None and steps < 1):
        raise VidtellError("give channels with names such as 'appearance', and at least one step")
    with ExitStack() as stack:
        channels = {}
        for name, path in sources.items():
            arrays = stack.enter_context(closing(ArrayFiles(Path(path), keys.get(name))))
            channels[name] = _Channel(arrays, names.get(name), steps)
        clips, skipped = _pair_clips(channels)
        for message in dict.fromkeys(skipped.values()):
            report.note(message)
        with _open_store(Path(output), channels) as store:
            added, existing, failed = _import_clips(store, channels, clips, report)
    report.note(f"{output}: {added} imported, {existing} already there, {len(failed)} failed")
    return Summary(added, existing, failed | skipped)


@dataclass(frozen=True)
class _Channel:
    """One channel of an import."""

    arrays: ArrayFiles
    backbone: str | None = None
    """What the features are declared to be."""
    steps: int | None = None
    """Keep at most this many, equally spaced."""

    def read(self, clip: str, width: int | None = None) -> Vectors:
        """A clip's `(steps, width)`, or an error that says what is wrong with them."""
        array = self.arrays.read(clip)
        place = f"{self.arrays.path}: {clip!r}"
        if array.dtype.kind not in "fiu" or not array.size or not array.ndim:
            raise VidtellError(f"{place} is not an array of numbers")
        vectors = np.atleast_2d(array.squeeze() if array.ndim > 2 else array)
        if vectors.ndim > 2 or (width and vectors.shape[1] != width):
            raise VidtellError(f"{place} has shape {array.shape}, not steps x {width or 'width'}")
        if np.isnan(vectors).any():
            raise VidtellError(f"{place} has NaN values")
        if self.steps and len(vectors) > self.steps:
            vectors = vectors[(_midpoints(self.steps) * len(vectors)).astype(int)]
        vectors = compact(vectors)
        if np.isinf(vectors).any():
            raise VidtellError(f"{place} has infinite values")
        if not vectors.any():
            raise VidtellError(f"{place} is all zero")
        return vectors

    def spec(self) -> Imported:
        valid, faults = [], []
        for clip in self.arrays.clips:
            try:
                valid.append(self.read(clip))
            except VidtellError as error:
                faults.append(str(error))
            if len(valid) == _SAMPLE:
                break
        if not valid:
            raise VidtellError(f"no clip can be imported: {faults[0]}")
        [(width, _)] = Counter(vectors.shape[1] for vectors in valid).most_common(1)
        return Imported(
            backbone=self.backbone or self.arrays.path.resolve().name,
            width=width,
            steps=self.steps,
            fingerprint=None if self.backbone else _digest(valid[:1]),
        )

    def continues(self, store: FeatureStore, name: str) -> bool:
        """Whether these undeclared features have a clip in common with the store's, unchanged."""
        channel = store.spec.get(name)
        if self.backbone or not isinstance(channel, Imported) or channel.steps != self.steps:
            return False
        for clip in islice((clip for clip in store if clip in self.arrays.clips), _SAMPLE):
            with suppress(VidtellError):
                if np.array_equal(self.read(clip), store[clip].tracks[name].vectors):
                    return True
        return False


def _pair_clips(channels: Mapping[str, _Channel]) -> tuple[list[str], dict[str, str]]:
    """The clips that every channel has, and a message for all that is left out.

    Where one channel's ids have folders that another's lack, the first channel's spelling stands.
    """
    first, *others = (channel.arrays for channel in channels.values())
    common = list(first.clips)
    for other in others:
        ids = {theirs: ours for ours, theirs in pair_ids(first.clips, other.clips, {}).items()}
        other.clips = {ids.get(clip, clip): entry for clip, entry in other.clips.items()}
        common = [clip for clip in common if clip in other.clips]
        if not common:
            raise VidtellError(
                f"no id in common: {first.path} has ids like {next(iter(first.clips))!r}, "
                f"but {other.path} has ids like {next(iter(other.clips))!r}"
            )
    skipped: dict[str, str] = {}
    for name, channel in channels.items():
        alone = sorted(set(channel.arrays.clips).difference(common))
        message = f"left out {counted(len(alone), 'clip')} with only {name} features: "
        skipped |= dict.fromkeys(alone, message + listed(alone)) | channel.arrays.skipped
    return common, skipped


def _open_store(folder: Path, channels: Mapping[str, _Channel]) -> FeatureStore:
    """The store for these features: a new one, or one that holds more of the same."""
    known = {}
    if FeatureStore.exists(folder):
        with FeatureStore(folder) as store:
            known = {
                n: store.spec[n] for n, channel in channels.items() if channel.continues(store, n)
            }
    spec = {name: known.get(name) or channel.spec() for name, channel in channels.items()}
    return FeatureStore.create(folder, spec)


def _import_clips(
    store: FeatureStore, channels: Mapping[str, _Channel], clips: Sequence[str], report: Reporter
) -> Summary:
    source = next(iter(channels.values())).arrays.path.resolve()
    batch: list[tuple[str, ClipFeatures, Origin]] = []
    size, existing, failed = 0, 0, {}
    for clip in report.track(clips, len(clips), "Importing"):
        old = store.valid_origin(clip, report.note)
        try:
            vectors = {n: one.read(clip, store.spec[n].width) for n, one in channels.items()}
            origin = Origin(source, _digest(list(vectors.values())))
            if old and old.fingerprint == origin.fingerprint:
                existing += 1
                continue
            if old and old.path != source:
                raise VidtellError(f"{source}: the store has another {clip!r}, from {old.path}")
        except VidtellError as error:
            failed[clip] = str(error)
            report.note(failed[clip])
            continue
        tracks = {name: Track(steps, _midpoints(len(steps))) for name, steps in vectors.items()}
        batch.append((clip, ClipFeatures(0.0, 0.0, tracks), origin))
        size += sum(steps.nbytes for steps in vectors.values())
        if size >= _BATCH_BYTES:
            store.put_many(batch)
            batch, size = [], 0
    store.put_many(batch)
    return Summary(len(clips) - existing - len(failed), existing, failed)


def _midpoints(steps: int) -> NDArray[np.float64]:
    """The midpoints of equal parts of 0 to 1."""
    return (np.arange(steps, dtype=np.float64) + 0.5) / steps


def _digest(arrays: Sequence[Vectors]) -> str:
    digest = hashlib.sha256()
    for array in arrays:
        digest.update(array.data)
    return digest.hexdigest()
