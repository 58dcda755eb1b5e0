"""The decoders, by the name that `Architecture.decoder` gives."""

from collections.abc import Callable, Collection, Mapping

from vidtell.architecture import Architecture
from vidtell.generation.decoder import Decoder
from vidtell.nn.lstm import LSTMDecoder

DecoderFactory = Callable[[Architecture, Mapping[str, int], int, Collection[str]], Decoder]
"""Takes the architecture, each channel's width, the vocabulary's size and the text channels."""

DECODERS: dict[str, DecoderFactory] = {
    "lstm": LSTMDecoder,
}
