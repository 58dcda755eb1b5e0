"""Words to vectors in a channel's own space, through its backbone's text tower."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from vidtell.backbones.registry import has_text_tower, network_of
from vidtell.backbones.runners import load_runners
from vidtell.backbones.spec import Channel, Extracted
from vidtell.hardware import Hardware
from vidtell.hub import fetch_each

_MAX_TOKENS = 64
_CHUNK = 128  # words between yields


def require_text_towers(channels: Iterable[Channel]) -> list[Path]:
    """Fetch all that `embed_words` needs, for those of the channels that have a text tower."""
    return fetch_each(
        (channel.backbone, channel.revision, (*channel.files, "tokenizer.json"))
        for channel in channels
        if isinstance(channel, Extracted) and has_text_tower(channel)
    )


def embed_words(
    channel: Channel, words: Sequence[str], hardware: Hardware
) -> Iterator[NDArray[np.float32]]:
    """Yield a unit vector `(width,)` for each word. The channel must have a text tower."""
    from tokenizers import Tokenizer

    assert isinstance(channel, Extracted)
    tower = network_of(channel).text_tower
    assert tower
    (folder,) = require_text_towers([channel])
    tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
    tokenizer.enable_truncation(_MAX_TOKENS)
    if tower.padding:
        tokenizer.enable_padding(**tower.padding)
    (run,) = load_runners({"text": tower}, {"text": channel}, hardware).values()
    for start in range(0, len(words), _CHUNK):
        texts = [tokenizer.encode(word).ids for word in words[start : start + _CHUNK]]
        for (vector,) in run([np.array([tokens], np.int64) for tokens in texts]):
            yield vector / np.linalg.norm(vector)
