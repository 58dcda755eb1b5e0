"""The base classes of the backbones' networks, and loading them with transformers."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, ClassVar

import torch
from torch import Tensor, nn

from vidtell.backbones.export_cache import Traceable
from vidtell.backbones.spec import Extracted
from vidtell.errors import VidtellError


class Network(nn.Module):
    """A backbone. A subclass loads its weights in `__init__`, and implements `embed`."""

    preset: ClassVar[Extracted]
    """The weights and preprocessing that its short name stands for."""
    urls: ClassVar[dict[str, str]] = {}
    """By revision, where weights are published that are not on the Hugging Face hub."""
    whole_clips = False
    """Whether a clip's steps attend to each other, and so must pass through together."""
    exported = False
    """Whether it implements `quantise`. If not, int8 means float32."""
    text_tower: "ClassVar[type[TextTower] | None]" = None

    def __init__(self, channel: Extracted, weights: Path) -> None:
        super().__init__()
        self.channel = channel

    def forward(self, frames: Tensor) -> Tensor:
        """uint8 `(batch, steps, [run,] height, width, 3)` to `(batch, steps, width)`."""
        mean, std = (
            torch.tensor(values, device=frames.device)[:, None, None] * 255
            for values in (self.channel.mean, self.channel.std)
        )
        pixels = (frames.movedim(-1, -3).contiguous().float() - mean) / std
        vectors = self.embed(pixels.to(next(self.parameters()).dtype))
        return vectors.reshape(*frames.shape[:2], -1)

    def embed(self, pixels: Tensor) -> Tensor:
        """Normalised `(batch, steps, [run,] 3, height, width)` to `(batch * steps, width)`."""
        raise NotImplementedError

    def quantise(self) -> Tensor:
        """Replace layers with `int8` operators, and return an example input with a batch of 1."""
        raise NotImplementedError

    @classmethod
    def for_export(cls, weights: Path, settings: dict[str, Any]) -> Traceable:
        network = cls(Extracted(**settings), weights).eval()
        example = network.quantise()
        return Traceable(network, {"input": example}, ({1: "steps"},) if cls.whole_clips else None)


class TextTower(Network):
    """Its `forward` maps tokens `(batch, 1, length)` to the channel's `(batch, 1, width)`."""

    padding: ClassVar[dict[str, int]] = {}
    """Arguments for `Tokenizer.enable_padding`, if every text must have the same length."""


class ImageNetwork(Network):
    """Any transformers or timm image model, or the vision tower of a larger model."""

    def __init__(self, channel: Extracted, weights: Path) -> None:
        from transformers import AutoConfig, AutoModel

        super().__init__(channel, weights)
        with loading(weights):
            config = AutoConfig.from_pretrained(weights, trust_remote_code=False)
        config = getattr(config, "vision_config", config)
        if hasattr(config, "mask_ratio"):  # a masked autoencoder hides patches at random
            config.mask_ratio = 0.0
        # A ViT classifier has no pooling layer: it reads the first token.
        self.tower, self._first_token = pretrained(AutoModel, weights, config=config)

    def embed(self, pixels: Tensor) -> Tensor:
        output = self.tower(pixel_values=pixels.flatten(0, 1))
        pooled: Tensor | None = output.get("pooler_output")
        if self._first_token:
            pooled = output.last_hidden_state[:, 0]
        if pooled is None:
            states: Tensor = output.last_hidden_state
            pooled = states.mean(1 if states.ndim == 3 else (2, 3))  # over tokens, or over a map
        return pooled.flatten(1)


def pretrained(model_class: Any, folder: Path, **options: Any) -> tuple[Any, bool]:
    """A transformers model, and whether its pooler has no weights. Nothing else may lack them."""
    with loading(folder):
        model, report = model_class.from_pretrained(
            folder, output_loading_info=True, weights_only=True, trust_remote_code=False, **options
        )
    if missing := [key for key in report["missing_keys"] if not key.startswith("pooler.")]:
        raise VidtellError(f"{folder}: has no weights for {min(missing)}")  # they would be random
    return model, bool(report["missing_keys"])


@contextmanager
def loading(source: object) -> Iterator[None]:
    """Silence transformers' bars and reports of unused weights, and make its errors one line."""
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
