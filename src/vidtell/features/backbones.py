"""Pretrained networks that turn a clip's frames into one vector a frame."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from vidtell.errors import VidtellError
from vidtell.features.hub import fetch
from vidtell.features.int8 import quantise
from vidtell.features.spec import Channel, FeatureSpec
from vidtell.hardware import Hardware


def _pretrained(model_class: Any, folder: Path, **options: Any) -> Any:
    """transformers fills in missing weights at random, which would make plausible nonsense."""
    model, report = model_class.from_pretrained(folder, output_loading_info=True, **options)
    if report["missing_keys"]:
        raise VidtellError(f"{folder}: has no weights for {min(report['missing_keys'])}")
    return model


class _ImageNetwork(nn.Module):
    """The vision tower of a model, which sees each frame alone."""

    def __init__(self, folder: Path) -> None:
        from transformers import AutoConfig, AutoModel

        super().__init__()
        config = AutoConfig.from_pretrained(folder)
        self.tower = _pretrained(AutoModel, folder, config=config.vision_config)

    def forward(self, pixels: Tensor) -> Tensor:  # clips x frames x 3 x height x width
        pooled: Tensor = self.tower(pixel_values=pixels.flatten(0, 1)).pooler_output
        return pooled.view(*pixels.shape[:2], -1)


class _XClipNetwork(nn.Module):
    """X-CLIP's vision tower, in which a clip's frames pass messages to each other."""

    def __init__(self, folder: Path) -> None:
        from transformers import XCLIPModel

        super().__init__()
        model = _pretrained(XCLIPModel, folder)  # the parts left behind are mapped, never read
        self.tower, self.projection = model.vision_model, model.visual_projection

    def forward(self, pixels: Tensor) -> Tensor:
        # The messages carry no position, so the tower takes clips of any length.
        for layer in self.tower.encoder.layers:
            layer.num_frames = pixels.shape[1]
        pooled = self.tower(pixel_values=pixels.flatten(0, 1)).pooler_output
        projected: Tensor = self.projection(pooled)
        return projected.view(*pixels.shape[:2], -1)


class Backbone:
    """One channel's network and preprocessing, on a device. Not for two threads at once."""

    def __init__(self, channel: Channel, folder: Path, hardware: Hardware) -> None:
        with _quiet_transformers():
            network = {"image": _ImageNetwork, "xclip": _XClipNetwork}[channel.network](folder)
        self._device = hardware.device
        self._dtype = torch.bfloat16 if hardware.precision == "bfloat16" else torch.float32
        self._network = network.to(self._device, self._dtype).eval()
        if hardware.precision == "int8":
            quantise(self._network.get_submodule("tower.encoder"))
        # Weights arrive mapped from their file. Copying those that are left lets the file go,
        # with all the pages that were read to make the int8 ones.
        for parameter in self._network.parameters():
            parameter.data = parameter.data.clone()
        self._mean = torch.tensor(channel.mean, device=self._device) * 255
        self._std = torch.tensor(channel.std, device=self._device) * 255

    @torch.inference_mode()
    def __call__(self, clips: Sequence[NDArray[np.uint8]]) -> list[NDArray[np.float16]]:
        """Each clip's frames x width, from its frames x height x width x RGB."""
        by_length = defaultdict(list)
        for index, clip in enumerate(clips):
            by_length[len(clip)].append(index)
        vectors = {}
        for indices in by_length.values():
            pictures = torch.from_numpy(np.stack([clips[i] for i in indices])).to(self._device)
            pixels = ((pictures - self._mean) / self._std).permute(0, 1, 4, 2, 3)
            output = self._network(pixels.to(self._dtype).contiguous())
            vectors.update(zip(indices, output.to("cpu", torch.float16).numpy(), strict=True))
        return [vectors[index] for index in range(len(clips))]


def load_backbones(spec: FeatureSpec, hardware: Hardware) -> dict[str, Backbone]:
    """Each channel's backbone, downloaded on first use."""
    folders = fetch(
        [(c.backbone, c.revision) for c in spec.values()], ("config.json", "model.safetensors")
    )
    return {
        name: Backbone(channel, folder, hardware)
        for (name, channel), folder in zip(spec.items(), folders, strict=True)
    }


@contextmanager
def _quiet_transformers() -> Iterator[None]:
    """Loading one tower of two would print a bar, and a report of the other's unused weights."""
    from transformers.utils import logging

    verbosity, bars = logging.get_verbosity(), logging.is_progress_bar_enabled()
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    try:
        yield
    finally:
        logging.set_verbosity(verbosity)
        if bars:
            logging.enable_progress_bar()
