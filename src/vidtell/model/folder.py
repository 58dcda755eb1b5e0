"""The model folder: `model.json`, `vocabulary.json` and `weights.safetensors`."""

import os
from pathlib import Path

import torch

from vidtell.architecture import Architecture, Search
from vidtell.backbones.spec import Channel
from vidtell.errors import VidtellError
from vidtell.model.location import FILES, locate
from vidtell.model.model import Model
from vidtell.model.weights import read_weights, write_weights
from vidtell.schema import Document
from vidtell.text.vocabulary import Vocabulary

_CONFIG, _VOCABULARY, _WEIGHTS = FILES


class _Config(Document):
    features: dict[str, Channel]
    architecture: Architecture
    search: Search


class _Words(Document):
    words: list[str]


def save_model(model: Model, folder: Path) -> None:
    """Write the folder. It names the fusion, and holds no code."""
    if model.decoder.patched:
        raise VidtellError(
            f"this model's fusion was replaced, and would load as {model.architecture.fusion}; "
            "give it a name with vidtell.nn.register_fusion, and train with that"
        )
    config = _Config(features=model.features, architecture=model.architecture, search=model.search)
    config.write(folder / _CONFIG)
    _Words(words=list(model.tokenizer.entries)).write(folder / _VOCABULARY)
    write_weights(model, folder / _WEIGHTS)


def load_model(source: str | os.PathLike[str] | None = None) -> Model:
    """The model in a folder or a Hugging Face repository; the shipped one by default."""
    folder = locate(source)
    config = _Config.read(folder / _CONFIG)
    tokenizer = Vocabulary(_Words.read(folder / _VOCABULARY).words)
    with torch.random.fork_rng([]):  # initialisation must not move the caller's random state
        model = Model(config.architecture, config.search, config.features, tokenizer)
    read_weights(model, folder / _WEIGHTS)
    return model.eval()
