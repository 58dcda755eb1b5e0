"""Bringing one output file up to date with some videos."""

import os
from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path

from vidtell.files import VIDEO_EXTENSIONS, FileState
from vidtell.library.record import FOREIGN, Entry, Record, Settings
from vidtell.output import FORMATS
from vidtell.output.rows import VideoRows
from vidtell.video.discovery import VideoFile

_STALE = "stale"  # the stamp of an entry from other settings, kept until its video is back


class OutputFile:
    """It ends as a first run on these videos would leave it, plus any rows of others that it had.

    `overwrite` drops those, unless their videos may be on a disk that is unplugged.
    """

    def __init__(
        self,
        path: Path,
        videos: Sequence[VideoFile],
        settings: Settings,
        overwrite: bool,
        note: Callable[[str], None],
        *,
        named: bool = True,
        in_folder: bool = False,
    ) -> None:
        self._record = record = Record(path, settings, in_folder, note)
        self._format, self._started = FORMATS[settings.format], False
        folder = record.path.parent
        route, has_videos = cache(lambda parent: _route(folder, parent)), cache(_has_videos)
        self._videos = {
            video: (f"{route(video.path.parent)}/{video.path.name}", FileState(video.path))
            for video in videos
        }
        recorded = {
            entry.place: entry._replace(stamp=_STALE) if record.changed else entry
            for entry in record.entries
        }
        places = {place for place, _ in self._videos.values()}
        others = {place: entry for place, entry in recorded.items() if place not in places}
        gone = {place: old for place, old in others.items() if not os.path.lexists(folder / place)}
        by_content = {(old.size, old.fingerprint): old for old in gone.values() if old.fingerprint}
        sizes = {size for size, _ in by_content}

        self.pending: list[VideoFile] = []
        """The videos that are still to be captioned."""
        known: dict[VideoFile, Entry] = {}
        for video, (place, file) in self._videos.items():
            old = recorded.get(place)
            same = old if old and file.matches(old.stamp, old.fingerprint) else None
            if (
                not same
                and file.size in sizes
                and (same := by_content.get((file.size, file.fingerprint)))
            ):
                others.pop(same.place, None)  # it was moved
            if same and same.stamp != _STALE:
                known[video] = same._replace(place=place, stamp=file.stamp)
                continue
            self.pending.append(video)
            if old and not file.fingerprint:  # unreadable now, which may not last
                known[video] = old

        self.others = {
            place: entry
            for place, entry in others.items()
            if not overwrite or (place in gone and not has_videos((folder / place).parent))
        }
        """The entries that stay although their videos were not found this time, by place."""
        self.conflict = record.unrecorded
        """Why the file may be replaced only under `overwrite`."""
        if record.changed:
            self.conflict = "was made with another --" + " and --".join(record.changed)
        if self.others and self._format.subtitles:  # they cannot stay, so a backup keeps them
            self.conflict, record.unrecorded = "holds another video's subtitles", FOREIGN
            self.others = {}
        self._named = named or bool(self.others)
        self._done = {video: self._rendered(_renamed(old, video)) for video, old in known.items()}

    @property
    def results(self) -> dict[VideoFile, VideoRows]:
        return {video: entry.result for video, entry in self._done.items()}

    def put(self, video: VideoFile, result: VideoRows | None) -> None:
        """Take a pending video's rows, or None if it failed. They may come in any order."""
        if result is None:
            return
        place, file = self._videos[video]
        at_end = self._started and video not in self._done
        entry = Entry(place, file.size, file.stamp, file.fingerprint, result)
        self._done[video] = self._rendered(entry)
        if at_end:
            self._record.append(self._done[video])
        else:
            self._record.rewrite(self._in_order())
            self._started = True

    def finish(self) -> None:
        """Put the rows in order. A run with no rows to give replaces nothing."""
        if self._done:
            self._record.rewrite(self._in_order())

    def _rendered(self, entry: Entry) -> Entry:
        return entry._replace(text=self._format.render(entry.result, self._named))

    def _in_order(self) -> list[Entry]:
        """The named videos in their order, around the others, which stay where they were."""
        named = (self._done[video] for video in self._videos if video in self._done)
        slots = [
            self._rendered(other) if (other := self.others.get(old.place)) else next(named, None)
            for old in self._record.entries
        ]
        return [*filter(None, slots), *named]


def _renamed(entry: Entry, video: VideoFile) -> Entry:
    """The same captions under the path and the id that the video has in this run."""
    rows = (row._replace(video=str(video.path), id=video.id) for row in entry.result.rows)
    return entry._replace(result=VideoRows(tuple(rows), entry.result.split))


def _has_videos(folder: Path) -> bool:
    """A folder on an unplugged disk is missing, or is a mount point with none."""
    _, _, names = next(os.walk(folder), ("", [], []))
    return any(Path(name).suffix.lower() in VIDEO_EXTENSIONS for name in names)


def _route(start: Path, folder: Path) -> str:
    real = os.path.realpath(folder)
    try:
        return os.path.relpath(real, start)
    except ValueError:  # on another Windows drive
        return real
