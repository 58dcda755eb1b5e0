"""The model folder: `model.json`, `vocabulary.json` and `weights.safetensors`."""

import os
import zlib
from base64 import b64decode, b64encode
from pathlib import Path

import numpy as np
import torch

from vidtell.architecture import Architecture, Search
from vidtell.backbones.spec import Channel
from vidtell.errors import VidtellError
from vidtell.model.decoders import build_model
from vidtell.model.location import FILES, locate
from vidtell.model.model import Model
from vidtell.model.weights import read_weights, write_weights
from vidtell.schema import Document

_CONFIG, _VOCABULARY, _WEIGHTS = FILES


class _Config(Document):
    features: dict[str, Channel]
    architecture: Architecture
    search: Search


class _Words(Document):
    words: list[str]
    trigrams: str = ""
    """A (3, trigrams) array of tokens: little-endian int32, then zlib, then base64."""


def save_model(model: Model, folder: Path) -> None:
    """Write the folder. It names the fusion, and holds no code."""
    if model.decoder.patched:
        raise VidtellError(
            f"this model's fusion was replaced, and would load as {model.architecture.fusion}; "
            "give it a name with vidtell.nn.register_fusion, and train with that"
        )
    config = _Config(features=model.features, architecture=model.architecture, search=model.search)
    config.write(folder / _CONFIG)
    packed = b64encode(zlib.compress(model.trigrams.T.astype("<i4").tobytes())).decode()
    words = _Words(words=list(model.tokenizer.entries), trigrams=packed * bool(model.trigrams.size))
    words.write(folder / _VOCABULARY)
    write_weights(model, folder / _WEIGHTS)


def load_model(source: str | os.PathLike[str] | None = None) -> Model:
    """The model in a folder or a Hugging Face repository, or a shipped one by its name."""
    folder = locate(source)
    config = _Config.read(folder / _CONFIG)
    stored = _Words.read(folder / _VOCABULARY)
    with torch.random.fork_rng([]):  # initialisation must not move the caller's random state
        model = build_model(config.architecture, config.search, config.features, stored.words)
    if stored.trigrams:
        try:
            tokens = np.frombuffer(zlib.decompress(b64decode(stored.trigrams)), "<i4")
        except (ValueError, zlib.error) as error:
            raise VidtellError(f"{folder / _VOCABULARY}: damaged") from error
        model.trigrams = tokens.reshape(3, -1).T
    read_weights(model, folder / _WEIGHTS)
    return model.eval()
