"""What a backbone's network must do, and the networks that transformers loads."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from vidtell.backbones.spec import Extracted
from vidtell.errors import VidtellError


class Normalise(nn.Module):
    """Pictures of ... x height x width x RGB, in bytes, to the pixels that a network reads."""

    mean: Tensor
    std: Tensor

    def __init__(self, channel: Extracted) -> None:
        super().__init__()
        self.register_buffer("mean", torch.tensor(channel.mean)[:, None, None] * 255)
        self.register_buffer("std", torch.tensor(channel.std)[:, None, None] * 255)

    def forward(self, pictures: Tensor) -> Tensor:
        return (pictures.movedim(-1, -3).contiguous().float() - self.mean) / self.std


class Network(nn.Module):
    """Pixels of clips x steps x (run x) 3 x height x width to vectors of clips x steps x width."""

    whole_clips = False
    """Whether a clip's steps see each other, and so must pass through together."""
    int8_part: str | None = None
    """The submodule whose linear layers are known to bear eight bits."""

    def release_file(self) -> None:
        """Copy the float weights that are left once most have been made int8.

        They arrive mapped from their file, which can then go, with all the pages that were read.
        """
        for parameter in self.parameters():
            parameter.data = parameter.data.clone()


class ImageNetwork(Network):
    """A transformers or timm image model, or the vision tower of a larger one."""

    def __init__(self, folder: Path) -> None:
        from transformers import AutoConfig, AutoModel

        super().__init__()
        with loading(folder):
            config = AutoConfig.from_pretrained(folder, trust_remote_code=False)
            config = getattr(config, "vision_config", config)
            if hasattr(config, "mask_ratio"):  # a masked autoencoder hides patches at random
                config.mask_ratio = 0.0
            self.tower, missing = _pretrained(AutoModel, folder, config=config)
        # A ViT classifier has no pooling layer: it reads the first token.
        pooler = {key for key in missing if key.startswith("pooler.")}
        self._first_token = bool(pooler)
        _require_weights(folder, missing - pooler)
        if config.model_type == "siglip_vision_model":
            self.int8_part = "tower.encoder"

    def forward(self, pixels: Tensor) -> Tensor:
        output = self.tower(pixel_values=pixels.flatten(0, 1))
        pooled: Tensor | None = output.get("pooler_output")
        if self._first_token:
            pooled = output.last_hidden_state[:, 0]
        if pooled is None:
            states: Tensor = output.last_hidden_state
            pooled = states.mean(1 if states.ndim == 3 else (2, 3))  # over tokens, or over a map
        return pooled.reshape(*pixels.shape[:2], -1)


class XClipNetwork(Network):
    """X-CLIP's vision tower, in which a clip's frames pass messages to each other."""

    whole_clips = True
    int8_part = "tower.encoder"

    def __init__(self, folder: Path) -> None:
        from transformers import XCLIPModel

        super().__init__()
        with loading(folder):  # the parts left behind are mapped, never read
            model, missing = _pretrained(XCLIPModel, folder)
        _require_weights(folder, missing)
        self.tower, self.projection = model.vision_model, model.visual_projection

    def forward(self, pixels: Tensor) -> Tensor:
        # The messages carry no position, so the tower takes clips of any length.
        for layer in self.tower.encoder.layers:
            layer.num_frames = pixels.shape[1]
        pooled = self.tower(pixel_values=pixels.flatten(0, 1)).pooler_output
        projected: Tensor = self.projection(pooled)
        return projected.view(*pixels.shape[:2], -1)


def _pretrained(model_class: Any, folder: Path, **options: Any) -> tuple[Any, set[str]]:
    model, report = model_class.from_pretrained(
        folder, output_loading_info=True, weights_only=True, trust_remote_code=False, **options
    )
    return model, set(report["missing_keys"])


def _require_weights(folder: Path, missing: set[str]) -> None:
    """transformers fills in missing weights at random, which would make plausible nonsense."""
    if missing:
        raise VidtellError(f"{folder}: has no weights for {min(missing)}")


@contextmanager
def loading(source: object) -> Iterator[None]:
    """Have transformers load quietly, and tell whatever it finds wrong with a model in one line.

    Loading one tower of two would print a bar, and a report of the other's unused weights.
    """
    from transformers.utils import logging

    verbosity, bars = logging.get_verbosity(), logging.is_progress_bar_enabled()
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    try:
        yield
    except VidtellError:
        raise
    except ImportError as error:
        raise VidtellError(
            f"{source} needs timm or torchvision: pip install 'vidtell[backbones]'"
        ) from error
    except Exception as error:  # each architecture and file format has errors of its own
        cause = str(error).strip().partition("\n")[0]
        raise VidtellError(f"{source}: not a usable image model ({cause})") from error
    finally:
        logging.set_verbosity(verbosity)
        if bars:
            logging.enable_progress_bar()
