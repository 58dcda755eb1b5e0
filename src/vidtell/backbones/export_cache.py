"""The user's cache of exported backbones. A file's name says what made it, and holds its hash."""

import hashlib
import json
import logging
import os
import subprocess
import sys
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path

from platformdirs import user_cache_path

from vidtell.backbones.runtime import NO_TELEMETRY
from vidtell.backbones.spec import Extracted
from vidtell.files import atomic_path

_RECIPE = ("export.py", "int8.py", "networks.py", "operators.onnxtxt")
_SETTINGS = {"backbone", "revision", "network", "size", "mean", "std"}
_KEPT_SECONDS = 30 * 24 * 3600

_log = logging.getLogger("vidtell")


@dataclass(frozen=True)
class Graph:
    """One backbone's export, which may not have been made yet."""

    channel: Extracted
    weights: Path

    def find(self) -> Path | None:
        """The cached file, if it is there and undamaged."""
        for path in self._files():
            with suppress(OSError), path.open("rb") as file:
                if path.stem.endswith(hashlib.file_digest(file, "sha256").hexdigest()):
                    return path
        return None

    def save(self, content: bytes) -> None:
        for damaged in self._files():
            damaged.unlink(missing_ok=True)
        path = _folder() / f"{self._key()}-{hashlib.sha256(content).hexdigest()}.onnx"
        with atomic_path(path) as temporary:
            temporary.write_bytes(content)

    def _files(self) -> list[Path]:
        try:
            return list(_folder().glob(f"{self._key()}-*.onnx"))
        except OSError:
            return []

    def _key(self) -> str:
        digest = hashlib.sha256(self.channel.model_dump_json(include=_SETTINGS).encode())
        digest.update(f"{version('torch')} {version('transformers')}".encode())
        for name in _RECIPE:
            digest.update(Path(__file__).with_name(name).read_bytes())
        return digest.hexdigest()[:16]


def export_missing(graphs: Sequence[Graph]) -> None:
    """Fill the cache, or wait for the process that is filling it. A failure is only told."""
    from filelock import FileLock  # slow to import, and needed only once

    folder = _folder()
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with FileLock(folder.with_suffix(".lock")):
            for path in folder.iterdir():  # what other versions left, and writes that were cut off
                if path.stat().st_atime < time.time() - _KEPT_SECONDS:
                    path.unlink()
            if missing := [graph for graph in graphs if not graph.find()]:
                _log.warning("Preparing the backbones in %s; this is done once.", folder)
                _export(missing)
    except OSError as error:
        _log.warning("Cannot prepare the backbones in %s (%s); going on slowly.", folder, error)


def _export(graphs: list[Graph]) -> None:
    done = subprocess.run(
        [sys.executable, "-P", "-m", "vidtell.backbones.export"],
        input=json.dumps([[graph.channel.model_dump(), str(graph.weights)] for graph in graphs]),
        env=os.environ | NO_TELEMETRY | {"PYTHONPATH": os.pathsep.join(map(str, sys.path))},
        capture_output=True,
        text=True,
        errors="replace",
    )
    if done.returncode:
        raise ChildProcessError(done.stdout.strip() or f"exit status {done.returncode}")


def _folder() -> Path:
    return user_cache_path("vidtell") / "backbones"
