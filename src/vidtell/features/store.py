"""The feature store: a folder with the feature spec in `store.json`, and a database of clips.

Each write is one SQLite transaction, so a kill or a full disk loses at most the clips in hand,
several processes can fill one store, and nothing is read until it is asked for.
"""

import os
import sqlite3
import zlib
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np
from safetensors import SafetensorError
from safetensors.numpy import load, save

from vidtell.backbones.spec import Channel, Extracted, FeatureSpec, require_features
from vidtell.errors import VidtellError
from vidtell.features.clip import ClipFeatures, Track
from vidtell.files import require_empty
from vidtell.options import AnyPath
from vidtell.schema import Document

_MANIFEST = "store.json"
_DATABASE = "features.sqlite"
_TABLE = """CREATE TABLE IF NOT EXISTS clips (
    id BLOB PRIMARY KEY, path BLOB, fingerprint TEXT, start REAL, end REAL, tensors BLOB)"""


class _Manifest(Document):
    features: dict[str, Channel]


@dataclass(frozen=True)
class Origin:
    """The file that a clip's features came from."""

    path: Path
    fingerprint: str
    stamp: str = ""
    """As in `FileState`. It is kept in the fingerprint's column, after an @."""


class Summary(NamedTuple):
    """What filling a store did."""

    added: int
    existing: int
    failed: dict[str, str]
    """A message for each clip, file or folder that was left out."""


class DamagedClipError(VidtellError):
    """A row of a store does not hold what was written to it."""


class FeatureStore(Mapping[str, ClipFeatures], closing["FeatureStore"]):
    """Clips' features by id. Use it in a `with` block, or call `close`."""

    def __init__(self, folder: AnyPath) -> None:
        if not self.exists(folder := Path(folder)):
            raise VidtellError(f"{folder}: not a feature store; `vidtell extract` makes one")
        closing.__init__(self, self)
        self.folder = folder
        self.spec: FeatureSpec = _Manifest.read(folder / _MANIFEST).features
        with self._reporting():
            self._database = sqlite3.connect(folder / _DATABASE, timeout=600, isolation_level=None)
        self._run(_TABLE)

    @staticmethod
    def exists(folder: Path) -> bool:
        return (folder / _MANIFEST).is_file() and (folder / _DATABASE).is_file()

    @classmethod
    def create(cls, folder: Path, spec: FeatureSpec) -> Self:
        """Open the store in `folder`, which must hold features made this way, or start one."""
        try:
            if not cls.exists(folder):
                _start(folder, spec)
        except OSError as error:
            raise VidtellError(f"{folder}: cannot be written ({error.strerror})") from error
        found = _Manifest.read(folder / _MANIFEST).features
        require_features(spec, "this run", found, f"the store {folder}")
        require_features(found, f"the store {folder}", spec, "this run")
        return cls(folder)

    def close(self) -> None:
        self._database.close()

    def __len__(self) -> int:
        return int(self._run("SELECT count(*) FROM clips")[0][0])

    def __iter__(self) -> Iterator[str]:
        with self._checking("?"):
            return iter([os.fsdecode(i) for (i,) in self._run("SELECT id FROM clips ORDER BY id")])

    def __contains__(self, clip: object) -> bool:
        query = "SELECT 1 FROM clips WHERE id = ?"
        return isinstance(clip, str) and bool(self._run(query, os.fsencode(clip)))

    def __getitem__(self, clip: str) -> ClipFeatures:
        rows = self._run("SELECT start, end, tensors FROM clips WHERE id = ?", os.fsencode(clip))
        if not rows:
            raise KeyError(clip)
        start, end, blob = rows[0]
        with self._checking(clip):
            return ClipFeatures(float(start), float(end), unpack(blob, self.spec))

    def origin(self, clip: str) -> Origin | None:
        rows = self._run("SELECT path, fingerprint FROM clips WHERE id = ?", os.fsencode(clip))
        for path, fingerprint in rows:
            with self._checking(clip):
                return Origin(Path(os.fsdecode(path)), *fingerprint.split("@", 1))
        return None

    def valid_origin(self, clip: str, note: Callable[[str], None]) -> Origin | None:
        """Like `origin`, but a damaged clip is noted and counts as absent, to be written again."""
        try:
            return self.origin(clip) if self.get(clip) else None
        except DamagedClipError:
            note(f"{self.folder}: the features of {clip!r} are damaged, and will be replaced")
            return None

    def put(self, clip: str, features: ClipFeatures, origin: Origin) -> None:
        self.put_many([(clip, features, origin)])

    def put_many(self, clips: Iterable[tuple[str, ClipFeatures, Origin]]) -> None:
        """Add or replace all of these clips, or none."""
        with self._reporting(), self._database:  # commits, or rolls back
            self._database.execute("BEGIN IMMEDIATE")
            self._database.executemany(
                "INSERT OR REPLACE INTO clips VALUES (?, ?, ?, ?, ?, ?)",
                (_row(*clip) for clip in clips),
            )

    def _run(self, statement: str, *values: object) -> list[Any]:
        with self._reporting():
            return self._database.execute(statement, values).fetchall()

    @contextmanager
    def _checking(self, clip: str) -> Iterator[None]:
        try:
            yield
        except (SafetensorError, AttributeError, KeyError, TypeError, ValueError) as error:
            raise DamagedClipError(
                f"{self.folder}: the features of {clip!r} are damaged; extract or import it again"
            ) from error

    @contextmanager
    def _reporting(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.Error as error:
            damage = "damaged; " if type(error) is sqlite3.DatabaseError else ""
            raise VidtellError(f"{self.folder / _DATABASE}: {damage}{error}") from error


def _start(folder: Path, spec: FeatureSpec) -> None:
    """Make an empty store. If several processes try at once, the first one's spec stands."""
    from filelock import FileLock  # slow to import

    folder.mkdir(parents=True, exist_ok=True)
    require_empty(folder, unless=(_MANIFEST,))
    with FileLock(folder / ".lock"):
        if not (folder / _MANIFEST).exists():
            _Manifest(features=dict(spec)).write(folder / _MANIFEST)
        _Manifest.read(folder / _MANIFEST)  # it may be another program's
        (folder / _DATABASE).touch()


def _row(clip: str, features: ClipFeatures, origin: Origin) -> tuple[object, ...]:
    return (
        os.fsencode(clip),  # as bytes, because a file's name need not be valid text
        os.fsencode(origin.path),
        f"{origin.fingerprint}@{origin.stamp}" if origin.stamp else origin.fingerprint,
        features.start,
        features.end,
        pack(features.tracks),
    )


def pack(tracks: Mapping[str, Track]) -> bytes:
    tensors = {name: track.vectors for name, track in tracks.items()}
    tensors |= {f"{name}.times": track.times for name, track in tracks.items()}
    tensors = {name: np.ascontiguousarray(tensor) for name, tensor in tensors.items()}
    return save(tensors | {".crc32": np.array([_checksum(tensors)], np.int64)})


def unpack(packed: bytes, spec: FeatureSpec) -> dict[str, Track]:
    tensors = load(packed)
    if (checksum := tensors.pop(".crc32", None)) is not None:
        valid = checksum[0] == _checksum(tensors)
    else:  # the row is from 0.2.0; only imported features can have steps that are all zero
        steps = {name: tensors[name].any(axis=1) for name in spec}
        valid = all(
            s.all() if isinstance(spec[n], Extracted) else s.any() for n, s in steps.items()
        )
    if not valid:
        raise ValueError("the tensors are not as they were written")
    return {name: Track(tensors[name], tensors[f"{name}.times"]) for name in spec}


def _checksum(tensors: Mapping[str, Any]) -> int:
    return zlib.crc32(b"".join(tensors[name].tobytes() for name in sorted(tensors)))
