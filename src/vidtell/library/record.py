"""An output file, and the hidden record from which it can be written again.

The record is JSON Lines: a header, then an entry for each video in the file's order. It always
reaches the disk before the file does, so a kill leaves the file one known step behind at most.
A file in any other state has been edited, and is backed up before it is replaced.
"""

import hashlib
import json
import os
import shutil
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from vidtell.errors import VidtellError
from vidtell.files import atomic_path, back_up, real_path
from vidtell.model.location import succeeds
from vidtell.output import FORMATS
from vidtell.output.rows import Row, VideoRows

RECORDS = ".vidtell"
_FORMAT = 1

FOREIGN = "already exists"
EDITED = "has been edited since vidtell wrote it"


class Settings(NamedTuple):
    """All that decides an output, besides the videos. `model` is a digest of the model's files."""

    model: str
    format: str
    style: str
    beam: int | None
    scenes: bool | None


class Entry(NamedTuple):
    place: str
    """The video's path from the output's folder, which holds if the two are moved together."""
    size: int
    stamp: str
    fingerprint: str
    result: VideoRows
    text: str = ""
    """The result as it stands in the output."""


class Record:
    """Opening one changes nothing. Before it is first appended to, it must be rewritten."""

    def __init__(
        self, path: Path, settings: Settings, in_folder: bool, note: Callable[[str], None]
    ) -> None:
        self.path, self._given, self._note = real_path(path), path, note
        self._record = record_path(path, in_folder)
        self._settings, self._format = settings, FORMATS[settings.format]
        self._seen, self._settled = self._stat(), False
        self.entries: list[Entry] = []
        """Deleting or emptying the file discards them."""
        self.changed: list[str] = []
        """The settings that the entries were made with other values of."""
        self.unrecorded = self._read() if self._seen and self._seen[0] else None
        """`FOREIGN` or `EDITED`, if the file holds anything that the record does not."""

    def append(self, entry: Entry) -> None:
        footer = self._format.footer.encode()
        with self._writing():
            _append(self._record, _line(entry))
            _append(self.path, (self._format.separator + entry.text).encode(), footer)
        self.entries.append(entry)
        self._settled = False

    def rewrite(self, entries: Sequence[Entry]) -> None:
        """Make the file hold just these, touching as little as possible."""
        if self._settled and entries == self.entries:
            return
        content = self._content(entries)
        with self._writing():
            old = self.path.read_bytes() if self._seen and not self.unrecorded else None
            if self.unrecorded:
                back_up(self._given, self._note)
            header = {
                "format": _FORMAT,
                "settings": self._settings._asdict(),
                "settled": len(entries),
                "replaces": _digest(old) if old and old != content else None,
            }
            self._record.parent.mkdir(parents=True, exist_ok=True)
            self._replace(self._record, map(_line, [header, *entries]))
            if old != content:
                self._replace(self.path, [content])
        self.entries, self.unrecorded, self._settled = list(entries), None, True

    def _replace(self, path: Path, parts: Iterable[bytes]) -> None:
        spare = self._record.with_suffix(".tmp")  # the next run reuses what a kill leaves
        with atomic_path(path, spare), spare.open("wb") as file:
            if self._seen:
                shutil.copymode(self.path, spare)
            file.writelines(parts)

    def _read(self) -> str | None:
        try:
            *lines, _torn = self._record.read_bytes().split(b"\n")
            header = json.loads(lines[0])
            if header["format"] != _FORMAT:
                return FOREIGN
            old, entries = Settings(**header["settings"]), list(map(_entry, lines[1:]))
            whole = FORMATS[old.format].join(entry.text for entry in entries).encode()
            appended, replaces = len(entries) > header["settled"], header["replaces"]
        except (FileNotFoundError, ValueError, LookupError, TypeError):
            return FOREIGN
        self.entries, found = entries, self.path.read_bytes()
        self._settled = found == whole and not appended and old == self._settings
        if (old.format, self._settings.format) == ("jsonl", "json"):  # a .json file of 0.2.0
            old = old._replace(format="json")
        if succeeds(self._settings.model, old.model):
            old = old._replace(model=self._settings.model)
        self.changed = [k for k, v in old._asdict().items() if v != getattr(self._settings, k)]
        if found == whole or _digest(found) == replaces:
            return None
        before = self._content(entries[:-1])  # the last append may not have begun, or ended
        torn = whole.startswith(found) and len(found) >= len(before) - len(self._format.footer)
        return None if appended and (torn or found == before) else EDITED

    def _content(self, entries: Sequence[Entry]) -> bytes:
        return self._format.join(entry.text for entry in entries).encode()

    def _stat(self) -> tuple[int, int] | None:
        try:
            found = self.path.stat()
        except FileNotFoundError:
            return None
        return found.st_size, found.st_mtime_ns

    @contextmanager
    def _writing(self) -> Iterator[None]:
        now = self._stat()
        if now != self._seen and not (
            now and self.path.read_bytes() == self._content(self.entries)
        ):
            raise VidtellError(f"{self.path}: something else changed it meanwhile; it is left so")
        try:
            yield
        except OSError as error:  # a full disk names no file, or a hidden one
            raise OSError(error.errno, error.strerror, str(self.path)) from error
        self._seen = self._stat()


def record_path(path: Path, in_folder: bool = False) -> Path:
    """A folder's subtitles share a hidden folder of records. Any other output has its own."""
    real = real_path(path)
    folder = RECORDS if in_folder else f".{real.name[:60]}{RECORDS}"
    return real.parent / folder / _digest(os.fsencode(real.name))[:16]


def _append(path: Path, data: bytes, footer: bytes = b"") -> None:
    """Insert all of it before the file's footer, or on a full disk, none."""
    end = path.stat().st_size - len(footer)

    def write(ending: bytes) -> None:
        with path.open("rb+") as file:
            file.seek(end)
            file.write(ending)
            file.truncate()
            os.fsync(file.fileno())

    try:
        write(data + footer)
    except OSError:
        write(footer)
        raise


def _entry(line: bytes) -> Entry:
    place, size, stamp, fingerprint, result, text = json.loads(line)
    return Entry(place, size, stamp, fingerprint, parse_rows(result), text)


def parse_rows(loaded: Any) -> VideoRows:
    """From what a round trip through JSON makes of them."""
    rows, split = loaded
    return VideoRows(tuple(map(Row._make, rows)), split)


def _line(value: object) -> bytes:
    return json.dumps(value).encode() + b"\n"


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()
