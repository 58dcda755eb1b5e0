"""Running a network on any number of inputs, in ONNX Runtime or PyTorch, with bounded memory."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from vidtell.backbones.export_cache import Graph, load_sessions
from vidtell.backbones.networks import Network
from vidtell.backbones.spec import HASHED, Extracted
from vidtell.backbones.weights import find
from vidtell.hardware import Hardware, returning_freed_memory
from vidtell.hub import fetch_each

Vectors = list[NDArray[np.float32]]
Runner = Callable[[Sequence[NDArray[Any]]], Vectors]
"""Maps inputs `(steps, ...)`, of any lengths, to outputs `(steps, width)`."""

_FRAMES_A_CLIP = 16  # a forward pass has room for this many, times `Hardware.backbone_batch`


@returning_freed_memory()
def load_runners(
    networks: Mapping[str, type[Network]], spec: Mapping[str, Extracted], hardware: Hardware
) -> dict[str, Runner]:
    """For each channel, its network with its weights."""
    paths = cache(partial(_fetch_weights, networks, spec))
    threads = torch.get_num_threads()

    def graph(name: str) -> Graph:
        settings = spec[name].model_dump() | {"frames": 1, "phase": 0}  # these change no graph
        # Independent steps get a thread each: threads that share one wait at every node.
        shared = threads if networks[name].whole_clips or spec[name].frames == 1 else 1
        return Graph(networks[name], lambda: paths()[name], settings, shared)

    graphs = {n: graph(n) for n in spec if hardware.precision == "int8" and networks[n].exported}
    sessions = dict(zip(graphs, load_sessions(list(graphs.values())), strict=True))
    runners: dict[str, Runner] = {}
    for name, channel in spec.items():
        if session := sessions.get(name):
            runners[name] = partial(_run_session, session, threads // graphs[name].threads)
        else:
            module = networks[name](channel, paths()[name]).to(hardware.device, hardware.dtype)
            runners[name] = partial(_run_module, module.eval(), hardware)
    return runners


def _fetch_weights(
    networks: Mapping[str, type[Network]], spec: Mapping[str, Extracted]
) -> dict[str, Path]:
    """All together, so that one message names all that is missing."""
    hosted = {
        n: (c.backbone, c.revision, c.files) for n, c in spec.items() if HASHED not in c.revision
    }
    paths = dict(zip(hosted, fetch_each(hosted.values()), strict=True))
    return {n: paths.get(n) or find(c, networks[n].urls.get(c.revision)) for n, c in spec.items()}


def _run_session(session: Any, threads: int, inputs: Sequence[NDArray[Any]]) -> Vectors:
    with ThreadPoolExecutor(threads) as pool:
        return list(pool.map(lambda one: session.run(None, {"input": one[None]})[0][0], inputs))


@torch.inference_mode()
def _run_module(network: Network, hardware: Hardware, inputs: Sequence[NDArray[Any]]) -> Vectors:
    """Inputs of the same shape are batched."""
    by_shape = defaultdict(list)
    for index, one in enumerate(inputs):
        by_shape[one.shape].append(index)
    outputs: dict[int, NDArray[np.float32]] = {}
    for (steps, *_), indices in by_shape.items():
        size = max(1, _FRAMES_A_CLIP * hardware.backbone_batch // (steps * network.channel.run))
        for start in range(0, len(indices), size):
            chosen = indices[start : start + size]
            batch = torch.from_numpy(np.stack([inputs[index] for index in chosen]))
            vectors = network(batch.to(hardware.device)).float().cpu().numpy()
            outputs.update(zip(chosen, vectors, strict=True))
    return [outputs[index] for index in range(len(inputs))]
