"""The identified rate: caption-to-clip retrieval accuracy (recall at 1) by sentence embedding."""

from collections.abc import Callable, Sequence
from itertools import chain

import numpy as np

from vidtell.batching import batched
from vidtell.metrics.arrays import Floats, starts_of

ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
_REVISION = "1110a243fdf4706b3f48f1d95db1a4f5529b4d41"
_FILES = ("config.json", "model.safetensors", "tokenizer.json", "tokenizer_config.json")
_MAX_TOKENS = 256
_BATCH = 128

Embed = Callable[[Sequence[str]], Floats]


def load_encoder() -> Embed:
    """The sentence encoder, as a function from texts to mean-pooled `(texts, width)` vectors."""
    import torch
    from transformers import AutoModel, AutoTokenizer
    from transformers.utils.logging import disable_progress_bar

    from vidtell.hub import fetch

    (folder,) = fetch([(ENCODER, _REVISION)], _FILES)
    disable_progress_bar()
    tokenizer = AutoTokenizer.from_pretrained(folder)
    model = AutoModel.from_pretrained(folder, use_safetensors=True).eval()

    @torch.inference_mode()
    def embed(texts: Sequence[str]) -> Floats:
        distinct = sorted(dict.fromkeys(texts), key=len)  # sorted to reduce padding
        vectors: dict[str, Floats] = {}
        for batch in batched(distinct, _BATCH):
            valid = [text.encode(errors="replace").decode() for text in batch]  # lone surrogates
            tokens = tokenizer(
                valid, padding=True, truncation=True, max_length=_MAX_TOKENS, return_tensors="pt"
            )
            mask = tokens["attention_mask"][:, :, None]
            means = (model(**tokens).last_hidden_state * mask).sum(dim=1) / mask.sum(dim=1)
            vectors.update(zip(batch, means.numpy(), strict=True))
        return np.array([vectors[text] for text in texts], np.float64)

    return embed


def _unit(vectors: Floats) -> Floats:
    return np.asarray(vectors / np.linalg.norm(vectors, axis=1, keepdims=True))


class Identifier:
    """Each clip as the mean of its raw references' unit vectors."""

    def __init__(self, references: Sequence[Sequence[str]], embed: Embed) -> None:
        self._embed = embed
        sums = []
        for clips in batched(references, _BATCH):
            starts = starts_of(np.array([len(texts) for texts in clips]))
            sums.append(np.add.reduceat(_unit(embed(list(chain(*clips)))), starts))
        self._clips = _unit(np.vstack(sums))

    def score(self, captions: Sequence[str]) -> Floats:
        """For each clip's caption: 1 if the clip nearest to it, by cosine, is its own."""
        nearest = [(self._embed(b) @ self._clips.T).argmax(1) for b in batched(captions, _BATCH)]
        return np.array(np.concatenate(nearest) == np.arange(len(captions)), np.float64)
