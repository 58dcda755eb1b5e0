"""The model folder: `model.json`, `vocabulary.json` and `weights.safetensors`."""

from pathlib import Path

from safetensors import SafetensorError
from safetensors.torch import load_file, save

from vidtell.architecture import Architecture, Search
from vidtell.backbones.spec import Channel
from vidtell.errors import VidtellError
from vidtell.files import atomic_path
from vidtell.model.location import FILES, locate
from vidtell.model.model import Model
from vidtell.schema import Document
from vidtell.text.vocabulary import Vocabulary

_DESCRIPTION, _VOCABULARY, _WEIGHTS = FILES


class _Description(Document):
    features: dict[str, Channel]
    architecture: Architecture
    search: Search


class _Words(Document):
    words: list[str]


def save_model(model: Model, folder: Path) -> None:
    """Write the folder. The decoder is kept as float16, which halves it."""
    description = _Description(
        features=model.features, architecture=model.architecture, search=model.search
    )
    description.write(folder / _DESCRIPTION)
    _Words(words=list(model.vocabulary.entries)).write(folder / _VOCABULARY)
    halved = dict(model.named_parameters())
    weights = {
        name: tensor.half() if name in halved else tensor
        for name, tensor in model.state_dict().items()
    }
    with atomic_path(folder / _WEIGHTS) as temporary:
        temporary.write_bytes(save(weights))


def load_model(source: str | Path | None = None) -> Model:
    """The model in a folder or a Hugging Face repository; the shipped one by default."""
    folder = locate(source)
    description = _Description.read(folder / _DESCRIPTION)
    vocabulary = Vocabulary(_Words.read(folder / _VOCABULARY).words)
    model = Model(description.architecture, description.search, description.features, vocabulary)
    try:
        model.load_state_dict(load_file(folder / _WEIGHTS))
    except (SafetensorError, RuntimeError) as error:
        raise VidtellError(
            f"{folder / _WEIGHTS}: damaged, or from another model than {_DESCRIPTION} describes"
        ) from error
    return model.eval()
