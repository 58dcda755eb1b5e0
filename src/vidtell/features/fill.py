"""Bringing a store up to date with some videos.

Under torchrun every worker extracts and the first alone writes, since SQLite's locks cannot be
trusted across machines.
"""

from base64 import b64decode, b64encode
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from operator import itemgetter
from pathlib import Path

from vidtell import workers
from vidtell.errors import VideoError
from vidtell.features.clip import ClipFeatures
from vidtell.features.extractor import Extractor, Source
from vidtell.features.store import FeatureStore, Origin, pack, unpack
from vidtell.files import FileState
from vidtell.progress import Reporter, summarise
from vidtell.video.frames import Span

_Job = tuple[str, Span | None]
_Packed = tuple[float, float, str, str | None]


@dataclass(frozen=True)
class Plan:
    """The clips that a store lacks, or holds from a file or span that has changed since."""

    store: FeatureStore
    pending: dict[str, tuple[Source, FileState]] = field(default_factory=dict)
    refused: dict[str, VideoError] = field(default_factory=dict)

    def carry_out(self, extractor: Extractor) -> Iterator[tuple[str, ClipFeatures | VideoError]]:
        """Extract the pending clips, yielding each once it is safely in the store."""
        clips = list(self.pending)
        for index, result in _extract([source for source, _ in self.pending.values()], extractor):
            if isinstance(result, ClipFeatures):
                self.store.put(clips[index], result, _origin(*self.pending[clips[index]]))
            yield clips[index], result


def plan_fill(store: FeatureStore, sources: Mapping[str, Source]) -> Plan:
    plan = Plan(store)
    state_of = cache(FileState)  # a video's segments share it
    for clip, source in sources.items():
        file, old = state_of(source.path), store.origin(clip)
        if old and _is_current(old, source, file):
            continue
        if old and old.path.resolve() != source.path.resolve():
            plan.refused[clip] = VideoError(
                source.path,
                f"the store has another video as {clip!r} ({old.path}); "
                "rename this one, or use another store",
            )
        else:
            plan.pending[clip] = (source, file)
    return plan


def fill_store(
    store: FeatureStore, sources: Mapping[str, Source], extractor: Extractor, report: Reporter
) -> set[str]:
    """Extract what the store lacks, reporting as it goes. Returns the ids that failed.

    Every worker calls this or `help_fill`, and none returns before the store is full.
    """
    if not workers.current().first:
        return help_fill(extractor)
    plan = plan_fill(store, sources)
    failed = dict.fromkeys(plan.refused)
    for error in plan.refused.values():
        report.note(str(error))
    for clip, result in report.track(plan.carry_out(extractor), len(plan.pending), "Extracting"):
        if isinstance(result, VideoError):
            failed[clip] = None
            report.note(str(result))
        elif result.warning:
            report.note(f"{sources[clip].path}: {result.warning}")
    there = len(sources) - len(plan.pending) - len(plan.refused)
    done = f"Features: {len(sources) - there - len(failed)} extracted"
    summarise(report, done, there, [sources[clip].path for clip in failed])
    return set(workers.current().broadcast(list(failed)))


def help_fill(extractor: Extractor) -> set[str]:
    """The part of any worker but the first, which needs no sight of the store."""
    list(_extract([], extractor))
    return set(workers.current().broadcast([]))


def _extract(
    sources: Sequence[Source], extractor: Extractor
) -> Iterator[tuple[int, ClipFeatures | VideoError]]:
    """Share out the sources among the workers, a file at a time."""

    def work(jobs: Iterator[_Job]) -> Iterator[_Packed | str]:
        mine = (Source(Path(path), span and (span[0], span[1])) for path, span in jobs)
        for clip in extractor.extract(mine):
            if isinstance(clip, VideoError):
                yield clip.cause
            else:
                yield clip.start, clip.end, b64encode(pack(clip.tracks)).decode(), clip.warning

    jobs = [(str(source.path), source.span) for source in sources]
    for index, result in workers.current().share(jobs, work, together=itemgetter(0)):
        if isinstance(result, str):
            yield index, VideoError(sources[index].path, result)
        else:
            start, end, tracks, warning = result
            yield (
                index,
                ClipFeatures(start, end, unpack(b64decode(tracks), extractor.spec), warning),
            )


def _origin(source: Source, file: FileState) -> Origin:
    return Origin(source.path.absolute(), file.fingerprint + _span(source), file.stamp)


def _is_current(old: Origin, source: Source, file: FileState) -> bool:
    digest, space, span = old.fingerprint.partition(" ")
    stamp = old.stamp if old.path == source.path.absolute() else ""
    return space + span == _span(source) and file.matches(stamp, digest)


def _span(source: Source) -> str:
    return " {:.6f} {:.6f}".format(*source.span) if source.span else ""
