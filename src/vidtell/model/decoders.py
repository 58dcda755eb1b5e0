"""The kinds of model, by the name that `Architecture.decoder` gives."""

from collections.abc import Sequence

from vidtell.architecture import Architecture, Search
from vidtell.backbones.spec import FeatureSpec
from vidtell.errors import VidtellError
from vidtell.model.model import Model
from vidtell.model.pretrained import PretrainedModel
from vidtell.model.taught import TaughtModel

DECODERS: dict[str, type[Model]] = {
    "lstm": Model,
    "pretrained": PretrainedModel,
}


def model_class(architecture: Architecture) -> type[Model]:
    if architecture.decoder not in DECODERS:
        raise VidtellError(f"the decoder is {' or '.join(DECODERS)}, not {architecture.decoder!r}")
    return TaughtModel if architecture.general_words else DECODERS[architecture.decoder]


def build_model(
    architecture: Architecture, search: Search, features: FeatureSpec, words: Sequence[str]
) -> Model:
    """An untrained model, whose tokenizer knows `words`."""
    kind = model_class(architecture)
    return kind(architecture, search, features, kind.make_tokenizer(words, features))
