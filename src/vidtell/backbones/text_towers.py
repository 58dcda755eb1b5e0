"""Words to vectors in a channel's own space, through its backbone's text tower."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from vidtell.backbones.registry import has_text_tower, network_of
from vidtell.backbones.runners import load_runners
from vidtell.backbones.spec import Channel, Extracted
from vidtell.backbones.tokenizer_files import TOKENIZER, tokenizer_file
from vidtell.hardware import Hardware
from vidtell.hub import fetch_each

_MAX_TOKENS = 64
_CHUNK = 128  # words between yields

TextEncoder = Callable[[Sequence[str]], NDArray[np.float32]]
"""Maps texts to `(texts, width)` unit vectors."""


def require_text_towers(channels: Iterable[Channel]) -> list[Path]:
    """Fetch all that `embed_words` needs, for those of the channels that have a text tower."""
    return fetch_each(
        (channel.backbone, channel.revision, (*channel.files, TOKENIZER))
        for channel in channels
        if isinstance(channel, Extracted) and has_text_tower(channel)
    )


def load_text_encoder(channel: Channel, hardware: Hardware) -> TextEncoder:
    """The channel must have a text tower."""
    from tokenizers import Tokenizer

    assert isinstance(channel, Extracted)
    tower = network_of(channel).text_tower
    assert tower
    tokenizer = Tokenizer.from_file(str(tokenizer_file(channel)))
    tokenizer.enable_truncation(_MAX_TOKENS)
    if tower.padding:
        tokenizer.enable_padding(**tower.padding)
    (run,) = load_runners({"text": tower}, {"text": channel}, hardware).values()

    def encode(texts: Sequence[str]) -> NDArray[np.float32]:
        vectors = np.concatenate(
            run([np.array([tokenizer.encode(t).ids], np.int64) for t in texts])
        )
        units: NDArray[np.float32] = vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
        return units

    return encode


def embed_words(
    channel: Channel, words: Sequence[str], hardware: Hardware
) -> Iterator[NDArray[np.float32]]:
    """Yield a unit vector `(width,)` for each word."""
    encode = load_text_encoder(channel, hardware)
    for start in range(0, len(words), _CHUNK):
        yield from encode(words[start : start + _CHUNK])
