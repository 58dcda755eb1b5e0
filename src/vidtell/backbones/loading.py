"""Pretrained networks that turn a clip's frames into one vector a step."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Protocol

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from vidtell.backbones.export_cache import Graph, export_missing
from vidtell.backbones.int8 import quantise
from vidtell.backbones.networks import ImageNetwork, Network, Normalise, XClipNetwork
from vidtell.backbones.paper import load_network
from vidtell.backbones.runtime import ExportedBackbone
from vidtell.backbones.spec import HASHED, SIGLIP, XCLIP, Extracted
from vidtell.backbones.weights import find
from vidtell.features.clip import compact
from vidtell.hardware import Hardware, returning_freed_memory
from vidtell.hub import fetch
from vidtell.video.frames import View

_FRAMES_A_CLIP = 16  # a pass has room for this many, which bounds memory whatever the step count
_EXPORTED = {(channel.backbone, channel.revision) for channel in (SIGLIP, XCLIP)}


def view_of(channel: Extracted) -> View:
    """The frames that a channel sees."""
    return View(
        channel.frames,
        channel.phase,
        channel.size,
        channel.canvas,
        channel.resize == "proportional",
        channel.interpolation,
        channel.run,
    )


class Backbone(Protocol):
    """One channel's network and preprocessing, on a device. Not for two threads at once."""

    def __call__(self, clips: Sequence[NDArray[np.uint8]]) -> list[NDArray[np.floating]]:
        """Each clip's steps x width, from its steps x (run x) height x width x RGB."""


class TorchBackbone:
    """Any backbone, on any device, run by its own library."""

    def __init__(self, channel: Extracted, weights: Path, hardware: Hardware) -> None:
        network = _load(channel, weights)
        self._device = hardware.device
        self._dtype = hardware.dtype
        self._network = network.to(self._device, self._dtype).eval()
        if hardware.precision == "int8" and network.int8_part:
            quantise(network.get_submodule(network.int8_part))
            network.release_file()
        self._normalise = Normalise(channel).to(self._device)
        self._steps_a_pass = max(1, _FRAMES_A_CLIP * hardware.backbone_batch // channel.run)

    @torch.inference_mode()
    def __call__(self, clips: Sequence[NDArray[np.uint8]]) -> list[NDArray[np.floating]]:
        by_length = defaultdict(list)
        for index, clip in enumerate(clips):
            by_length[len(clip)].append(index)
        vectors: dict[int, Tensor] = {}
        for indices in by_length.values():
            pictures = self._send([clips[index] for index in indices])
            steps = max(1, self._steps_a_pass // len(indices))
            parts = [pictures] if self._network.whole_clips else pictures.split(steps, dim=1)
            outputs = [self._network(self._normalise(part).to(self._dtype)) for part in parts]
            vectors.update(zip(indices, torch.cat(outputs, dim=1).float(), strict=True))
        # Only now does the host wait for a GPU, so it has filled each pass during the one before.
        return [compact(vectors[index].cpu().numpy()) for index in range(len(clips))]

    def _send(self, clips: list[NDArray[np.uint8]]) -> Tensor:
        """The clips' bytes on the device. A GPU fetches them from pinned memory by itself."""
        pinned = self._device.type == "cuda"
        host = torch.empty(len(clips), *clips[0].shape, dtype=torch.uint8, pin_memory=pinned)
        np.stack(clips, out=host.numpy())
        return host.to(self._device, non_blocking=pinned)


def _load(channel: Extracted, weights: Path) -> Network:
    if channel.network == "image":
        return ImageNetwork(weights)
    if channel.network == "xclip":
        return XClipNetwork(weights)
    return load_network(channel.network, weights)


@returning_freed_memory()
def load_backbones(spec: Mapping[str, Extracted], hardware: Hardware) -> dict[str, Backbone]:
    """Each channel's backbone, downloaded on first use."""
    paths = {name: find(c) for name, c in spec.items() if c.revision.startswith(HASHED)}
    by_files = defaultdict(list)  # fetched together, so that one message names all that is missing
    for name, channel in spec.items():
        if name not in paths:
            by_files[channel.files].append(name)
    for files, names in by_files.items():
        folders = fetch([(spec[name].backbone, spec[name].revision) for name in names], files)
        paths.update(zip(names, folders, strict=True))
    exported = _exported(
        {
            name: Graph(channel, paths[name])
            for name, channel in spec.items()
            if hardware.precision == "int8" and (channel.backbone, channel.revision) in _EXPORTED
        }
    )
    return {
        name: exported.get(name) or TorchBackbone(channel, paths[name], hardware)
        for name, channel in spec.items()
    }


def _exported(graphs: Mapping[str, Graph]) -> dict[str, Backbone | None]:
    """Each graph's backbone, or None if it cannot be cached."""
    threads = torch.get_num_threads()

    def load(graph: Graph) -> Backbone | None:
        path = graph.find()
        return ExportedBackbone(path, graph.channel.network == "xclip", threads) if path else None

    with ThreadPoolExecutor(threads) as pool:
        loaded = dict(zip(graphs, pool.map(load, graphs.values()), strict=True))
    if missing := {name: graph for name, graph in graphs.items() if not loaded[name]}:
        export_missing(list(missing.values()))
        loaded.update({name: load(graph) for name, graph in missing.items()})
    return loaded
