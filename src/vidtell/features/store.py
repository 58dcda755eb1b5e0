"""The feature store: a folder with `store.json`, which says how, and a database, which holds what.

Each clip is one SQLite transaction, so a kill or a full disk loses at most the clip in hand,
several processes can fill one store, and nothing is read until it is asked for.
"""

import os
import sqlite3
from collections.abc import Iterator, Mapping
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from safetensors.numpy import load, save

from vidtell.errors import VidtellError
from vidtell.features.clip import ClipFeatures, Track
from vidtell.features.spec import Channel, FeatureSpec, require_features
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


class FeatureStore(Mapping[str, ClipFeatures], closing["FeatureStore"]):
    """Clips' features by id. Use it in a `with` block, or call `close`."""

    def __init__(self, folder: Path) -> None:
        if not (folder / _MANIFEST).is_file() or not (folder / _DATABASE).is_file():
            raise VidtellError(f"{folder}: not a feature store; `vidtell extract` makes one")
        closing.__init__(self, self)
        self.folder = folder
        self.spec: FeatureSpec = _Manifest.read(folder / _MANIFEST).features
        self._database = sqlite3.connect(folder / _DATABASE, timeout=600, isolation_level=None)
        self._run(_TABLE)

    @classmethod
    def create(cls, folder: Path, spec: FeatureSpec) -> Self:
        """Open the store in `folder`, which must hold features made this way, or start one."""
        if not (folder / _MANIFEST).exists():
            folder.mkdir(parents=True, exist_ok=True)
            if any(not file.name.startswith(".") for file in folder.iterdir()):
                raise VidtellError(f"{folder}: holds other files; name a new or empty folder")
            _Manifest(features=dict(spec)).write(folder / _MANIFEST)
        found = _Manifest.read(folder / _MANIFEST).features
        require_features(spec, "this extraction", found, f"the store {folder}")
        require_features(found, f"the store {folder}", spec, "this extraction")
        (folder / _DATABASE).touch()
        return cls(folder)

    def close(self) -> None:
        self._database.close()

    def __len__(self) -> int:
        return int(self._run("SELECT count(*) FROM clips")[0][0])

    def __iter__(self) -> Iterator[str]:
        return (os.fsdecode(key) for (key,) in self._run("SELECT id FROM clips ORDER BY id"))

    def __getitem__(self, clip: str) -> ClipFeatures:
        rows = self._run("SELECT start, end, tensors FROM clips WHERE id = ?", os.fsencode(clip))
        if not rows:
            raise KeyError(clip)
        start, end, blob = rows[0]
        tensors = load(blob)
        tracks = {name: Track(tensors[name], tensors[f"{name}.times"]) for name in self.spec}
        return ClipFeatures(start, end, tracks)

    def origin(self, clip: str) -> Origin | None:
        rows = self._run("SELECT path, fingerprint FROM clips WHERE id = ?", os.fsencode(clip))
        return Origin(Path(os.fsdecode(rows[0][0])), rows[0][1]) if rows else None

    def put(self, clip: str, features: ClipFeatures, origin: Origin) -> None:
        tensors = {name: track.vectors for name, track in features.tracks.items()}
        tensors |= {f"{name}.times": track.times for name, track in features.tracks.items()}
        self._run(
            "INSERT OR REPLACE INTO clips VALUES (?, ?, ?, ?, ?, ?)",
            os.fsencode(clip),  # as bytes, because a file's name need not be valid text
            os.fsencode(origin.path),
            origin.fingerprint,
            features.start,
            features.end,
            save(tensors),
        )

    def _run(self, statement: str, *values: object) -> list[Any]:
        try:
            return self._database.execute(statement, values).fetchall()
        except sqlite3.Error as error:
            raise VidtellError(f"{self.folder / _DATABASE}: {error}") from error
