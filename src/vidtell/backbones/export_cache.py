"""Any network as an ONNX Runtime session: exported once in a subprocess, and then cached."""

import hashlib
import inspect
import json
import logging
import os
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any, NamedTuple, Protocol

import torch
from huggingface_hub.constants import HF_HUB_CACHE
from platformdirs import user_cache_path

from vidtell.files import atomic_path

NO_TELEMETRY = {"ORT_DISABLE_TELEMETRY": "1"}
"""Unless this is set when it is imported, ONNX Runtime reports to its makers."""

_SOURCES = ("export.py", "int8.py", "networks.py", "operators.onnxtxt")
_KEPT_SECONDS = 30 * 24 * 3600

_log = logging.getLogger("vidtell")


class Traceable(NamedTuple):
    """Arguments for `torch.onnx.export`. The example inputs are in order, by name."""

    module: torch.nn.Module
    inputs: dict[str, torch.Tensor]
    dynamic_shapes: tuple[Any, ...] | None = None


class Exportable(Protocol):
    @classmethod
    def for_export(cls, weights: Path, settings: dict[str, Any]) -> Traceable: ...


@dataclass(frozen=True)
class Graph:
    """One export. Its file is named by a hash of what made it, then a hash of its content."""

    network: type[Exportable]
    """A class at the top level of a module, whose source is part of the cache key."""
    weights: Callable[[], Path]
    """Fetches the weights. It is called only to export, so a warm start spares the hub's client."""
    settings: dict[str, Any]
    """JSON values. They must identify the weights, as by a revision: the path is not in the key."""
    threads: int = 0
    """For one run of the session. By default, as many as PyTorch has."""

    def load(self) -> Any:
        """An `InferenceSession`, or None if the file is missing or damaged."""
        os.environ.update(NO_TELEMETRY)
        import onnxruntime

        onnxruntime.disable_telemetry_events()  # for a program that had imported it already
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = self.threads or torch.get_num_threads()
        options.add_session_config_entry("session.force_spinning_stop", "1")
        path = self.find()
        return path and onnxruntime.InferenceSession(path, options, ["CPUExecutionProvider"])

    def find(self) -> Path | None:
        with suppress(OSError):
            for path in _folder().glob(f"{self.key()}-*.onnx"):
                with path.open("rb") as file:
                    if path.stem.endswith(hashlib.file_digest(file, "sha256").hexdigest()):
                        return path
        return None

    def key(self) -> str:
        libraries = version("torch"), version("transformers")
        facts = [self.network.__name__, self.settings, HF_HUB_CACHE, *libraries]
        digest = hashlib.sha256(json.dumps(facts, sort_keys=True).encode())
        for source in (*_SOURCES, inspect.getfile(self.network)):
            digest.update(Path(__file__).parent.joinpath(source).read_bytes())
        return digest.hexdigest()[:16]


def save(key: str, content: bytes) -> None:
    for damaged in list(_folder().glob(f"{key}-*.onnx")):
        damaged.unlink()
    with atomic_path(_folder() / f"{key}-{hashlib.sha256(content).hexdigest()}.onnx") as temporary:
        temporary.write_bytes(content)


def load_sessions(graphs: Sequence[Graph]) -> list[Any]:
    """Each graph's session, or None, after one warning, for any that cannot be exported."""
    with ThreadPoolExecutor(torch.get_num_threads()) as pool:
        sessions = list(pool.map(Graph.load, graphs))
    if missing := [graph for graph, session in zip(graphs, sessions, strict=True) if not session]:
        try:
            _export(missing)
        except OSError as error:
            _log.warning("Cannot prepare int8 in %s (%s); going on in float32.", _folder(), error)
    return [session or graph.load() for graph, session in zip(graphs, sessions, strict=True)]


def _export(graphs: list[Graph]) -> None:
    """Fill the cache, or wait for the process that is filling it."""
    from filelock import FileLock  # slow to import

    _folder().mkdir(parents=True, exist_ok=True)
    with FileLock(_folder().with_suffix(".lock")):
        for path in _folder().iterdir():  # what other versions left, and interrupted writes
            if path.stat().st_atime < time.time() - _KEPT_SECONDS:
                path.unlink()
        jobs = [
            [g.key(), f"{g.network.__module__}:{g.network.__name__}", str(g.weights()), g.settings]
            for g in graphs
            if not g.find()
        ]
        if not jobs:
            return
        if sys.stderr.isatty():
            _log.warning("Preparing the networks in %s; this is done once.", _folder())
        paths = {"PYTHONPATH": os.pathsep.join(map(str, sys.path))}
        done = subprocess.run(
            [sys.executable, "-P", "-m", "vidtell.backbones.export"],
            input=json.dumps(jobs),
            env=os.environ | NO_TELEMETRY | paths | {"OMP_NUM_THREADS": "1"},
            capture_output=True,
            text=True,
            errors="replace",
        )
    if done.returncode:
        raise ChildProcessError(done.stdout.strip() or f"exit status {done.returncode}")


def _folder() -> Path:
    return user_cache_path("vidtell") / "backbones"
