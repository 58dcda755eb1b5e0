"""The features of captioned clips, wherever they come from: a store, or videos by way of one."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path

from vidtell.data import Clip, match_ids
from vidtell.errors import VideoError
from vidtell.features.clip import ClipFeatures
from vidtell.features.extracting import fill_store
from vidtell.features.extractor import Extractor, Source
from vidtell.features.store import FeatureStore
from vidtell.messages import listed
from vidtell.progress import Reporter
from vidtell.video.discovery import find_videos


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
    store: FeatureStore, clips: Iterable[Clip], mapping: Mapping[str, str]
) -> ClipLookup:
    """A segment must be stored under its own id: its whole video's features will not do."""
    names = {clip.id: clip.video if clip.start is None else clip.id for clip in clips}
    pairs = match_ids(names.values(), store, mapping)
    return ClipLookup(store, {clip: pairs[name] for clip, name in names.items() if name in pairs})


def locate(
    clips: Sequence[Clip], folders: Sequence[Path], mapping: Mapping[str, str]
) -> tuple[dict[str, tuple[str, Source]], list[VideoError]]:
    """For each clip whose video is there, its id in a store and where to find its frames."""
    videos, missed = find_videos(folders)
    if missed and not videos:
        raise missed[0]
    paths = {video.id: video.path for video in videos}
    pairs = match_ids((clip.video for clip in clips), paths, mapping)
    found = {}
    for clip in sorted(clips, key=lambda clip: (clip.video, clip.start or 0)):
        if clip.video in pairs:
            span = None if clip.start is None or clip.end is None else (clip.start, clip.end)
            video = pairs[clip.video]
            found[clip.id] = (clip.id if span else video, Source(paths[video], span))
    return found, missed


def from_videos(
    store: FeatureStore,
    extractor: Extractor,
    clips: Sequence[Clip],
    folders: Sequence[Path],
    mapping: Mapping[str, str],
    report: Reporter,
) -> ClipLookup:
    """Extract into `store` whatever it lacks of these clips."""
    found, missed = locate(clips, folders, mapping)
    for error in missed:
        report.note(str(error))
    failed = fill_store(store, dict(found.values()), extractor, report).failed
    keys = {clip: key for clip, (key, _) in found.items() if key not in failed}
    return ClipLookup(store, keys, len(failed) + len(missed))
