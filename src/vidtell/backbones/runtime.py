"""Exported backbones, run by ONNX Runtime."""

import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from vidtell.features.clip import compact

NO_TELEMETRY = {"ORT_DISABLE_TELEMETRY": "1"}
"""Unless this is set when it is imported, the runtime reports to its makers."""


class ExportedBackbone:
    """No two clips share a run of the graph, so their features cannot depend on each other."""

    def __init__(self, graph: Path, whole_clips: bool, threads: int) -> None:
        os.environ.update(NO_TELEMETRY)
        import onnxruntime

        onnxruntime.disable_telemetry_events()  # for a program that had imported it already
        options = onnxruntime.SessionOptions()
        # A frame for each thread keeps them all busy; threads that share one wait at every node.
        options.intra_op_num_threads = threads if whole_clips else 1
        options.add_session_config_entry("session.force_spinning_stop", "1")
        self._session = onnxruntime.InferenceSession(graph, options, ["CPUExecutionProvider"])
        self._whole_clips = whole_clips
        self._threads = threads

    def __call__(self, clips: Sequence[NDArray[np.uint8]]) -> list[NDArray[np.floating]]:
        if self._whole_clips:
            return [compact(self._run(clip)) for clip in clips]
        with ThreadPoolExecutor(self._threads) as pool:
            steps = [pool.map(self._run, clip[:, None]) for clip in clips]
            return [compact(np.concatenate(list(vectors))) for vectors in steps]

    def _run(self, pictures: NDArray[np.uint8]) -> NDArray[np.float32]:
        vectors: NDArray[np.float32]
        [[vectors]] = self._session.run(None, {"pictures": pictures[None]})
        return vectors
