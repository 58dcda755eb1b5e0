"""Pretrained networks that turn a clip's frames into one vector a step."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from vidtell.features.clip import compact
from vidtell.features.hub import fetch
from vidtell.features.int8 import quantise
from vidtell.features.networks import ImageNetwork, Network, XClipNetwork
from vidtell.features.paper import load_network
from vidtell.features.spec import HASHED, Extracted
from vidtell.features.weights import find
from vidtell.hardware import Hardware
from vidtell.video.frames import View

_FRAMES_A_CLIP = 16  # a pass has room for this many, which bounds memory whatever the step count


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


class Backbone:
    """One channel's network and preprocessing, on a device. Not for two threads at once."""

    def __init__(self, channel: Extracted, weights: Path, hardware: Hardware) -> None:
        network = _load(channel, weights)
        self._device = hardware.device
        self._dtype = hardware.dtype
        self._network = network.to(self._device, self._dtype).eval()
        if hardware.precision == "int8" and network.int8_part:
            quantise(network.get_submodule(network.int8_part))
            # Weights arrive mapped from their file. Copying those that are left lets the file go,
            # with all the pages that were read to make the int8 ones.
            for parameter in network.parameters():
                parameter.data = parameter.data.clone()
        self._mean = torch.tensor(channel.mean, device=self._device) * 255
        self._std = torch.tensor(channel.std, device=self._device) * 255
        self._steps_a_pass = max(1, _FRAMES_A_CLIP * hardware.backbone_batch // channel.run)

    @torch.inference_mode()
    def __call__(self, clips: Sequence[NDArray[np.uint8]]) -> list[NDArray[np.floating]]:
        """Each clip's steps x width, from its steps x (run x) height x width x RGB."""
        by_length = defaultdict(list)
        for index, clip in enumerate(clips):
            by_length[len(clip)].append(index)
        vectors: dict[int, NDArray[np.float32]] = {}
        for indices in by_length.values():
            pictures = torch.from_numpy(np.stack([clips[i] for i in indices]))
            steps = max(1, self._steps_a_pass // len(indices))
            parts = [pictures] if self._network.whole_clips else pictures.split(steps, dim=1)
            output = torch.cat([self._embed(part) for part in parts], dim=1)
            vectors.update(zip(indices, output.to("cpu", torch.float32).numpy(), strict=True))
        return [compact(vectors[index]) for index in range(len(clips))]

    def _embed(self, pictures: Tensor) -> Tensor:
        pixels = ((pictures.to(self._device) - self._mean) / self._std).movedim(-1, -3)
        vectors: Tensor = self._network(pixels.to(self._dtype).contiguous())
        return vectors


def _load(channel: Extracted, weights: Path) -> Network:
    if channel.network == "image":
        return ImageNetwork(weights)
    if channel.network == "xclip":
        return XClipNetwork(weights)
    return load_network(channel.network, weights)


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
    return {name: Backbone(channel, paths[name], hardware) for name, channel in spec.items()}
