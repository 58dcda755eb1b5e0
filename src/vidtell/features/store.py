"""The feature store: a folder with `store.json`, which says how, and a database, which holds what.

Each write is one SQLite transaction, so a kill or a full disk loses at most the clips in hand,
several processes can fill one store, and nothing is read until it is asked for.
"""

import os
import sqlite3
from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
from filelock import FileLock
from safetensors.numpy import load, save

from vidtell.backbones.spec import Channel, FeatureSpec, require_features
from vidtell.errors import VidtellError
from vidtell.features.clip import ClipFeatures, Track
from vidtell.files import require_empty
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


class FeatureStore(Mapping[str, ClipFeatures], closing["FeatureStore"]):
    """Clips' features by id. Use it in a `with` block, or call `close`."""

    def __init__(self, folder: Path) -> None:
        if not self.exists(folder):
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
        return (os.fsdecode(key) for (key,) in self._run("SELECT id FROM clips ORDER BY id"))

    def __contains__(self, clip: object) -> bool:
        return isinstance(clip, str) and self.origin(clip) is not None

    def __getitem__(self, clip: str) -> ClipFeatures:
        rows = self._run("SELECT start, end, tensors FROM clips WHERE id = ?", os.fsencode(clip))
        if not rows:
            raise KeyError(clip)
        start, end, blob = rows[0]
        return ClipFeatures(start, end, unpack(blob, self.spec))

    def origin(self, clip: str) -> Origin | None:
        rows = self._run("SELECT path, fingerprint FROM clips WHERE id = ?", os.fsencode(clip))
        return Origin(Path(os.fsdecode(rows[0][0])), *rows[0][1].split("@", 1)) if rows else None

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
    def _reporting(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.Error as error:
            raise VidtellError(f"{self.folder / _DATABASE}: {error}") from error


def _start(folder: Path, spec: FeatureSpec) -> None:
    """Make an empty store. If several processes try at once, the first one's spec stands."""
    folder.mkdir(parents=True, exist_ok=True)
    require_empty(folder, unless=(_MANIFEST,))
    with FileLock(folder / ".lock"):
        if not (folder / _MANIFEST).exists():
            _Manifest(features=dict(spec)).write(folder / _MANIFEST)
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
    return save({name: np.ascontiguousarray(tensor) for name, tensor in tensors.items()})


def unpack(packed: bytes, channels: Iterable[str]) -> dict[str, Track]:
    tensors = load(packed)
    return {name: Track(tensors[name], tensors[f"{name}.times"]) for name in channels}
