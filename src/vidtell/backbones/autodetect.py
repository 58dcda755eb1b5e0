"""The preprocessing and width of any transformers or timm image model, from its own files."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from av import VideoFrame
from PIL import Image

from vidtell.backbones.networks import ImageNetwork, loading
from vidtell.backbones.spec import SIGLIP, Extracted
from vidtell.backbones.weights import FORMATS, SETTINGS, keep, matching, model_files
from vidtell.errors import VidtellError
from vidtell.hub import fetch_matching
from vidtell.video.picture import Renderer

_TOLERANCE = 4 / 255  # two resamplers, and a crop that is rounded the other way, differ by less


def detect_channel(name: str) -> Extracted:
    """The channel for a folder, or for a repository with an optional `@revision`."""
    from transformers import AutoImageProcessor

    local = Path(name).is_dir()
    folder = Path(name) if local else _download(name)
    files = model_files(folder)
    with loading(name):
        processor = AutoImageProcessor.from_pretrained(folder, trust_remote_code=False)
        timm = hasattr(processor, "data_config")
        settings = _timm_settings(processor.data_config) if timm else _settings(processor)
        channel = Extracted.check(SIGLIP.model_dump() | settings, name)
        pixels = _check_against(processor, channel, name)
        network = ImageNetwork(channel, folder).float().eval()
        with torch.inference_mode():
            width = network.embed(pixels[None]).shape[-1]
    config = network.tower.config
    architecture = config.architecture if timm else config.model_type
    return channel.model_copy(
        update={
            "backbone": architecture if local else name.partition("@")[0],
            "revision": keep(folder, files) if local else folder.name,
            "width": width,
            "files": files,
        }
    )


def _download(name: str) -> Path:
    """The repository's snapshot, whose folder is named after the commit."""
    repository, _, revision = name.partition("@")
    try:
        for form in FORMATS:
            folder = fetch_matching(repository, revision or None, [*SETTINGS, *form])
            if matching(folder, form):
                break
    except Exception as error:  # the hub lets its HTTP client's own errors through
        raise VidtellError(
            f"{name}: not siglip, vgg19, googlenet or a folder, and no such Hugging Face "
            f"repository could be downloaded ({type(error).__name__})"
        ) from error
    return folder


def _timm_settings(config: dict[str, Any]) -> dict[str, Any]:
    size = config["input_size"][-1]
    side = int(size / config["crop_pct"])
    return {
        "size": size,
        "canvas": (side, side),
        "resize": "squeeze" if config["crop_mode"] == "squash" else "proportional",
        "interpolation": "bilinear" if config["interpolation"] == "bilinear" else "bicubic",
        "mean": config["mean"],
        "std": config["std"],
    }


def _settings(processor: Any) -> dict[str, Any]:
    shortest = processor.size.get("shortest_edge")
    size = shortest or processor.size["width"]
    canvas = (shortest or processor.size["height"], size)
    if getattr(processor, "do_center_crop", False):
        size = processor.crop_size["width"]
    if share := getattr(processor, "crop_pct", None):
        if size < 384:
            canvas = (int(size / share), int(size / share))
        else:  # from this size on, ConvNeXt and its kin squeeze the whole picture
            shortest = None
    scale = 255 * processor.rescale_factor if processor.do_rescale else 255

    def unit(values: float | Sequence[float]) -> list[float]:
        return [round(float(value) / scale, 9) for value in np.broadcast_to(values, 3)]

    return {
        "size": size,
        "canvas": canvas,
        "resize": "proportional" if shortest else "squeeze",
        "interpolation": "bilinear" if processor.resample == 2 else "bicubic",  # Pillow's numbers
        "mean": unit(processor.image_mean if processor.do_normalize else 0),
        "std": unit(processor.image_std if processor.do_normalize else 1),
    }


def _check_against(processor: Any, channel: Extracted, name: str) -> torch.Tensor:
    """Refuse a processor that does more than its settings say. Returns its test pixels."""
    y, x = np.mgrid[-180:180, -320:320] / 40
    picture = (127.5 + 127 * np.sin(np.dstack([x, y, (x + y) / 2]))).astype(np.uint8)
    pixels: torch.Tensor = processor(Image.fromarray(picture), return_tensors="pt")["pixel_values"]
    frame = VideoFrame.from_ndarray(picture, format="rgb24")
    ours = Renderer().render(frame, channel) / 255
    if pixels.shape == (1, 3, channel.size, channel.size):
        theirs = pixels[0].movedim(0, -1).numpy() * channel.std + channel.mean
        if np.abs(ours - theirs).mean() < _TOLERANCE:
            return pixels
    raise VidtellError(
        f"{name}: its preprocessing is more than a resize, a square crop and a normalisation; "
        "make its features elsewhere, and use `vidtell import-features`"
    )
