"""Keeping a small decoder to phrases that people have written.

The lexicon raises a well-matched noun wherever it might stand, as in "A flower is flower".
"""

from collections import Counter
from collections.abc import Iterable, Sequence

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from vidtell.text.tokenizer import Tokenizer
from vidtell.text.word_classes import content_tokens, stems

Trigrams = NDArray[np.int32]
"""(trigrams, 3) tokens. EOS pads the start of a caption, and ends it."""


def common_trigrams(clips: Iterable[Sequence[str]], tokenizer: Tokenizer, least: int) -> Trigrams:
    """Those in the captions of at least this many clips."""
    counts: Counter[tuple[int, int, int]] = Counter()
    for captions in clips:
        padded = ([tokenizer.eos] * 2 + tokenizer.encode(text, len(text)) for text in captions)
        counts.update({three for t in padded for three in zip(t, t[1:], t[2:], strict=False)})
    kept = sorted(three for three, count in counts.items() if count >= least)
    return np.array(kept, np.int32).reshape(-1, 3)


class Fluency:
    """Penalises a token that makes an unseen trigram, or that repeats a content word's stem."""

    def __init__(self, trigrams: Trigrams, tokenizer: Tokenizer) -> None:
        self._size = size = len(tokenizer)
        keys = np.sort(trigrams @ np.array([size**2, size, 1], np.int64))
        self._keys = torch.from_numpy(keys)
        content = content_tokens(tokenizer)
        words = [tokenizer.tokens[token].lower() for token in content]
        groups = np.zeros(size, np.int64)  # 0 for function words
        groups[content] = 1 + np.unique(stems(words), return_inverse=True)[1]
        self._stems = torch.from_numpy(groups)

    def faults(self, history: Tensor) -> Tensor:
        """(rows, vocabulary): True where a token may not well follow the (rows, length) so far."""
        device, history = history.device, history.cpu()
        start = (history[:, -2] * self._size + history[:, -1]) * self._size
        first, last = torch.searchsorted(self._keys, torch.stack([start, start + self._size]))
        counts = last - first
        rows = torch.repeat_interleave(counts)
        offsets = torch.arange(len(rows)) - (counts.cumsum(0) - counts)[rows]
        unseen = history.new_ones((len(history), self._size), dtype=torch.bool)
        unseen[rows, self._keys[first[rows] + offsets] % self._size] = False
        used = torch.zeros_like(unseen).scatter_(1, self._stems[history], True)
        used[:, 0] = False
        return (unseen | used[:, self._stems]).to(device)
