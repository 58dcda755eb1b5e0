"""Bringing a store up to date with some videos."""

import hashlib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

from vidtell.errors import VideoError
from vidtell.features.clip import ClipFeatures
from vidtell.features.extractor import Extractor, Source
from vidtell.features.store import FeatureStore, Origin
from vidtell.progress import Reporter

_BLOCKS, _BLOCK_BYTES = 16, 1 << 16


@dataclass(frozen=True)
class Plan:
    """The clips that a store lacks, or holds from a file or span that has changed since."""

    store: FeatureStore
    pending: dict[str, tuple[Source, Origin]] = field(default_factory=dict)
    refused: dict[str, VideoError] = field(default_factory=dict)

    def carry_out(self, extractor: Extractor) -> Iterator[tuple[str, ClipFeatures | VideoError]]:
        """Extract the pending clips, yielding each once it is safely in the store."""
        results = extractor.extract(source for source, _ in self.pending.values())
        for (clip, (_, origin)), result in zip(self.pending.items(), results, strict=True):
            if isinstance(result, ClipFeatures):
                self.store.put(clip, result, origin)
            yield clip, result


def plan_fill(store: FeatureStore, sources: Mapping[str, Source]) -> Plan:
    plan = Plan(store)
    fingerprint = cache(_fingerprint)  # a video's segments share it
    for clip, source in sources.items():
        span = " {:.6f} {:.6f}".format(*source.span) if source.span else ""
        new = Origin(source.path.absolute(), fingerprint(source.path) + span)
        old = store.origin(clip)
        if old and old.fingerprint == new.fingerprint:
            continue
        if old and old.path.resolve() != new.path.resolve():
            plan.refused[clip] = VideoError(
                source.path,
                f"the store has another video as {clip!r} ({old.path}); "
                "rename this one, or use another store",
            )
        else:
            plan.pending[clip] = (source, new)
    return plan


def fill_store(
    store: FeatureStore, sources: Mapping[str, Source], extractor: Extractor, report: Reporter
) -> set[str]:
    """Extract what the store lacks, reporting as it goes. Returns the ids that failed."""
    plan = plan_fill(store, sources)
    failed = set(plan.refused)
    for error in plan.refused.values():
        report.note(str(error))
    for clip, result in report.track(plan.carry_out(extractor), len(plan.pending), "Extracting"):
        if isinstance(result, VideoError):
            failed.add(clip)
            report.note(str(result))
        elif result.warning:
            report.note(f"{sources[clip].path}: {result.warning}")
    there = len(sources) - len(plan.pending) - len(plan.refused)
    new = len(sources) - there - len(failed)
    report.note(f"Features: {new} extracted, {there} already there, {len(failed)} failed")
    return failed


def _fingerprint(path: Path) -> str:
    """Tells a changed file from a copied or moved one, by its size and a megabyte of samples.

    It is empty for an unreadable file, whose fault the decoder will name.
    """
    try:
        if not path.is_file():
            return ""
        size = path.stat().st_size
        digest = hashlib.sha256(str(size).encode())
        with path.open("rb") as file:
            for block in range(_BLOCKS):
                file.seek(max(0, size - _BLOCK_BYTES) * block // (_BLOCKS - 1))
                digest.update(file.read(_BLOCK_BYTES))
    except OSError:
        return ""
    return digest.hexdigest()
