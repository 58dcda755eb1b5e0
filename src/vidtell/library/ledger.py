"""An output file, and the hidden record from which every byte of it can be written again.

The record is JSON Lines: a header, then an entry for each video in the file's order. It always
reaches the disk before the file does, so a kill leaves the file one known step behind at most.
A file in any other state is somebody's work.
"""

import hashlib
import json
import os
import shutil
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import asdict
from pathlib import Path
from typing import Any, NamedTuple

from filelock import FileLock, Timeout

from vidtell.errors import VidtellError
from vidtell.files import atomic_path
from vidtell.library.request import Result, Settings
from vidtell.output.rows import file_heading

_RECORDS = ".vidtell"
_FORMAT = 1

FOREIGN = "already exists"
EDITED = "has been edited since vidtell wrote it"


class Entry(NamedTuple):
    place: str
    """The video's path from the output's folder, which holds if the two are moved together."""
    size: int
    stamp: str
    fingerprint: str
    result: Result
    text: str
    """Its share of the output."""


class Ledger:
    """Opening one changes nothing. Before it is first appended to, it must be rewritten."""

    def __init__(self, path: Path, settings: Settings, among_many: bool) -> None:
        self.path = _real(path)
        self._record = record_of(path, among_many)
        self._settings = asdict(settings)
        self._heading = file_heading(settings.format).encode()
        self._seen = self._look()
        self.entries: list[Entry] = []
        """What is recorded under these settings. Deleting or emptying the file disowns it."""
        self.conflict: str | None = None
        """Why the file may not be replaced unasked."""
        self._settled = False
        if self._seen and self._seen[0]:
            self.conflict = self._read()

    def append(self, entry: Entry) -> None:
        with self._writing():
            _append(self._record, _line(entry))
            _append(self.path, entry.text.encode())
        self.entries.append(entry)
        self._settled = False

    def rewrite(self, entries: Sequence[Entry]) -> None:
        """Make the file hold just these, touching as little as possible."""
        if self._settled and entries == self.entries:
            return
        content = self._content(entries)
        with self._writing():
            ours = self.path.read_bytes() if self._seen and not self.conflict else None
            header = {
                "format": _FORMAT,
                "settings": self._settings,
                "settled": len(entries),
                "replaces": _digest(ours) if ours and ours != content else None,
            }
            self._record.parent.mkdir(parents=True, exist_ok=True)
            self._replace(self._record, map(_line, [header, *entries]))
            if ours != content:
                self._replace(self.path, [content])
        self.entries, self.conflict, self._settled = list(entries), None, True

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
            if header["settings"] != self._settings:
                return _difference(header["settings"], self._settings)
            self.entries = [_entry(*json.loads(line)) for line in lines[1:]]
            settled, replaces = header["settled"], header["replaces"]
        except (FileNotFoundError, ValueError, LookupError, TypeError):
            return FOREIGN
        found, whole = self.path.read_bytes(), self._content(self.entries)
        appended = self.entries[settled:]
        self._settled = found == whole and not appended
        unsure = len(appended[-1].text.encode()) if appended else 0
        if whole.startswith(found) and len(found) >= len(whole) - unsure:
            return None
        return None if _digest(found) == replaces else EDITED

    def _content(self, entries: Sequence[Entry]) -> bytes:
        return self._heading + "".join(entry.text for entry in entries).encode()

    def _look(self) -> tuple[int, int] | None:
        with suppress(FileNotFoundError):
            found = self.path.stat()
            return found.st_size, found.st_mtime_ns
        return None

    @contextmanager
    def _writing(self) -> Iterator[None]:
        now = self._look()
        if now != self._seen and not (
            now and self.path.read_bytes() == self._content(self.entries)
        ):
            raise VidtellError(f"{self.path}: something else changed it meanwhile; it is left so")
        try:
            yield
        except OSError as error:  # a full disk names no file, or a hidden one
            raise OSError(error.errno, error.strerror, str(self.path)) from error
        self._seen = self._look()


def record_of(path: Path, among_many: bool = False) -> Path:
    """A name that matches no search for outputs, in a hidden folder beside this one.

    A folder's subtitles share that. Any other output has its own, as it may lie among other users'.
    """
    real = _real(path)
    folder = _RECORDS if among_many else f".{real.name[:60]}{_RECORDS}"
    return real.parent / folder / _digest(os.fsencode(real.name))[:16]


@contextmanager
def claim(path: Path, folder: bool) -> Iterator[None]:
    """Hold an output against other processes."""
    place = path / _RECORDS / "folder" if folder else record_of(path)
    try:
        place.parent.mkdir(parents=True, exist_ok=True)
        held = FileLock(place.with_suffix(".lock")).acquire(blocking=False)
    except Timeout as error:
        raise VidtellError(f"{path}: another vidtell is writing it") from error
    except OSError as error:
        raise VidtellError(f"{path}: its folder cannot be written ({error.strerror})") from error
    with held:
        yield


def _append(path: Path, data: bytes) -> None:
    """Add all of it to the file, or on a full disk, none."""
    size = path.stat().st_size
    try:
        with path.open("ab") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
    except OSError:
        os.truncate(path, size)
        raise


def _difference(old: dict[str, Any], new: dict[str, Any]) -> str:
    names = [name for name in new if old[name] != new[name]]
    return "was made with another " + " and ".join(f"--{name}" for name in names)


def _entry(place: str, size: int, stamp: str, fingerprint: str, result: Any, text: str) -> Entry:
    return Entry(place, size, stamp, fingerprint, Result.parse(*result), text)


def _line(value: object) -> bytes:
    return json.dumps(value).encode() + b"\n"


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def _real(path: Path) -> Path:
    """A link to the output stays a link."""
    return Path(os.path.realpath(path))
