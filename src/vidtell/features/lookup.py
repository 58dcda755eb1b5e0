"""The features of captioned clips, wherever they come from: a store, or videos by way of one."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path

from vidtell.data import Clip, match_ids, segment_id
from vidtell.features.clip import ClipFeatures
from vidtell.features.extracting import fill_store
from vidtell.features.extractor import Extractor, Source
from vidtell.features.store import FeatureStore
from vidtell.messages import listed
from vidtell.progress import Reporter
from vidtell.video.discovery import find_videos
from vidtell.video.frames import Span

_ROUNDING = 0.5  # seconds by which a time may have been rounded in a spreadsheet


class ClipLookup(Mapping[str, ClipFeatures]):
    """A store's features under the ids that the captions use. Clips without any are absent."""

    def __init__(self, store: FeatureStore, keys: Mapping[str, str], failures: int = 0) -> None:
        self.store = store
        self._keys = keys
        self.failures = failures
        """How many videos, or folders of them, could not be read."""

    def __getitem__(self, clip: str) -> ClipFeatures:
        return self.store[self._keys[clip]]

    def path(self, clip: str) -> Path:
        """The file that the clip's features came from."""
        origin = self.store.origin(self._keys[clip])
        return origin.path if origin else self.store.folder

    def shortfall(self, clips: Sequence[Clip], kind: str, lacking: str) -> str | None:
        """A note that counts and names those of `clips` that are absent, if any are."""
        absent = [clip.id for clip in clips if clip.id not in self]
        if not absent:
            return None
        return f"{len(absent):,} of {len(clips):,} {kind} have no {lacking}: {listed(absent)}"

    def __contains__(self, clip: object) -> bool:
        return clip in self._keys

    def __iter__(self) -> Iterator[str]:
        return iter(self._keys)

    def __len__(self) -> int:
        return len(self._keys)


def from_store(
    store: FeatureStore, clips: Sequence[Clip], mapping: Mapping[str, str]
) -> ClipLookup:
    """A segment needs features of its own, unless it spans the whole of a stored video."""
    pairs = _match(clips, store, mapping)
    keys = {}
    for clip in clips:
        if _key(clip) in pairs:
            keys[clip.id] = pairs[_key(clip)]
        elif clip.video in pairs and _spans_all(clip, store[pairs[clip.video]]):
            keys[clip.id] = pairs[clip.video]
    return ClipLookup(store, keys)


def from_videos(
    store: FeatureStore,
    extractor: Extractor,
    clips: Sequence[Clip],
    folders: Sequence[Path],
    mapping: Mapping[str, str],
    report: Reporter,
) -> ClipLookup:
    """Extract into `store` whatever it lacks of these clips.

    A file that is named like a segment's id is that segment, already cut.
    """
    videos, missed = find_videos(folders, report.note)
    if missed and not videos:
        raise missed[0]
    for error in missed:
        report.note(str(error))
    paths = {video.id: video.path for video in videos}
    pairs = _match(clips, paths, mapping)
    keys, sources = {}, {}
    for clip in sorted(clips, key=lambda clip: (clip.video, clip.start or 0)):
        if file := pairs.get(key := _key(clip)):
            keys[clip.id], sources[file] = file, Source(paths[file])
        elif file := pairs.get(clip.video):
            keys[clip.id], sources[key] = key, Source(paths[file], _span(clip))
    failed = fill_store(store, sources, extractor, report).failed
    keys = {clip: key for clip, key in keys.items() if key not in failed}
    return ClipLookup(store, keys, len(failed) + len(missed))


def _span(clip: Clip) -> Span | None:
    return None if clip.start is None or clip.end is None else (clip.start, clip.end)


def _key(clip: Clip) -> str:
    """The id of the clip's own features. A span's is never that of its whole video."""
    if (span := _span(clip)) is None:
        return clip.video
    return segment_id(clip.video, *span) if clip.id == clip.video else clip.id


def _match(clips: Sequence[Clip], ids: Iterable[str], mapping: Mapping[str, str]) -> dict[str, str]:
    """Find among `ids` each clip itself, and its whole video."""
    return match_ids((name for clip in clips for name in (clip.video, _key(clip))), ids, mapping)


def _spans_all(clip: Clip, video: ClipFeatures) -> bool:
    """Imported features have no times, so they serve only a row that keeps its video's id."""
    start, end = _span(clip) or (0, 0)
    if not video.end:
        return clip.id == clip.video
    return start <= video.start + _ROUNDING and video.end <= end + _ROUNDING
