"""Bringing one output file up to date with some videos."""

import os
from collections.abc import Sequence
from functools import cache
from pathlib import Path

from vidtell.files import FileState
from vidtell.library.ledger import Entry, Ledger
from vidtell.library.request import SUBTITLES, Result, Settings
from vidtell.video.discovery import VideoFile


class OutputFile:
    """It ends as a first run on these videos would leave it, plus any rows of others that it had.

    Those are dropped only under `overwrite`, as their videos may just be on another disk today.
    """

    def __init__(
        self,
        path: Path,
        videos: Sequence[VideoFile],
        settings: Settings,
        overwrite: bool,
        *,
        named: bool = True,
        among_many: bool = False,
    ) -> None:
        self._ledger = ledger = Ledger(path, settings, among_many)
        self._format = settings.format
        self._started = False
        folder = ledger.path.parent
        route = cache(lambda parent: _route(folder, parent))
        self._videos = {
            video: (f"{route(video.path.parent)}/{video.path.name}", FileState(video.path))
            for video in videos
        }
        recorded = {entry.place: entry for entry in ledger.entries}
        places = {place for place, _ in self._videos.values()}
        others = {place: entry for place, entry in recorded.items() if place not in places}
        gone = {
            (entry.size, entry.fingerprint): entry
            for place, entry in others.items()
            if entry.fingerprint and not os.path.lexists(folder / place)
        }
        sizes = {size for size, _ in gone}

        self.pending: list[VideoFile] = []
        known: dict[VideoFile, Entry] = {}
        for video, (place, file) in self._videos.items():
            old = recorded.get(place)
            if old and file.matches(old.stamp, old.fingerprint):
                known[video] = old._replace(stamp=file.stamp)
            elif file.size in sizes and (moved := gone.get((file.size, file.fingerprint))):
                known[video] = moved._replace(place=place, stamp=file.stamp)
                others.pop(moved.place, None)
            else:
                self.pending.append(video)
                if old and not file.fingerprint:  # unreadable now, which may not last
                    known[video] = old

        self.others = {} if overwrite else others
        """The videos that have rows here and were not named this time, by place."""
        self._named = named or bool(self.others)
        self._done = {video: self._shown(old, old.result.of(video)) for video, old in known.items()}
        self.conflict = None if overwrite else ledger.conflict
        """Why the file must be left alone."""
        if self.others and self._format in SUBTITLES:
            self.conflict = "holds another video's subtitles"

    def put(self, video: VideoFile, result: Result | None) -> None:
        if result is None:
            return
        place, file = self._videos[video]
        entry = self._shown(
            Entry(place, file.size, file.stamp, file.fingerprint, result, ""), result
        )
        at_end = self._started and video not in self._done
        self._done[video] = entry
        if at_end:
            self._ledger.append(entry)
        else:
            self._ledger.rewrite(self._in_order())
            self._started = True

    def finish(self) -> None:
        """Put the rows in order. A run with no rows to give replaces nothing."""
        if entries := self._in_order():
            self._ledger.rewrite(entries)

    def _shown(self, entry: Entry, result: Result) -> Entry:
        return entry._replace(result=result, text=result.render(self._format, self._named))

    def _in_order(self) -> list[Entry]:
        """The named videos in their order, round the others, which stay where they were."""
        named = (self._done[video] for video in self._videos if video in self._done)
        slots = [
            self._shown(old, old.result) if old.place in self.others else next(named, None)
            for old in self._ledger.entries
        ]
        return [*filter(None, slots), *named]


def _route(start: Path, folder: Path) -> str:
    real = os.path.realpath(folder)
    try:
        return os.path.relpath(real, start)
    except ValueError:  # on another Windows drive
        return real
