"""The model that a run starts from: a new one, or a base model with the captions' new words."""

import hashlib
import json
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from safetensors.torch import load_file, save
from torch import Tensor, nn

from vidtell import workers
from vidtell.backbones.text_towers import embed_words
from vidtell.errors import VidtellError
from vidtell.files import atomic_path
from vidtell.hardware import Hardware
from vidtell.messages import counted, listed
from vidtell.model.model import Model
from vidtell.nn.lexicon import Lexicon
from vidtell.progress import Reporter
from vidtell.text.spelling import misspelt
from vidtell.text.vocabulary import Vocabulary, common_words
from vidtell.text.word_classes import content_tokens
from vidtell.training.corpus import Corpus
from vidtell.training.recipe import Recipe, Training

_NEIGHBOURS = 5


@torch.no_grad()
def initial_model(
    recipe: Recipe, corpus: Corpus, folder: Path, hardware: Hardware, report: Reporter
) -> tuple[Model, Lexicon | None]:
    """The model, and the lexicon for pseudo-features, which need not be part of the model.

    The text towers' output is cached in `folder`, for a run that resumes.
    """
    tokenizer = _vocabulary(recipe.training, corpus, report)
    model = Model(recipe.model, recipe.search, corpus.spec, tokenizer)
    known = _inherit(model, corpus.base) if corpus.base else 0
    if not corpus.base:
        for name, standardiser in model.standardisers.items():
            standardiser.fit(torch.from_numpy(corpus.means[name]))  # type: ignore[operator]

    lexicon, tokens = model.decoder.lexicon, content_tokens(tokenizer)
    if lexicon:
        tokens = [token for token in tokens if token >= known]
    elif any(clip not in corpus.features for clip in corpus.train):
        lexicon = Lexicon(model.widths, model.text_channels, len(tokenizer), recipe.model.hidden)
    if lexicon and tokens:
        words = [tokenizer.tokens[token].lower() for token in tokens]
        vectors = _embed(words, model, folder / "text", hardware, report)
        lexicon.set_embeddings(torch.tensor(tokens), vectors)
        if not corpus.base:
            model.decoder.initialise_tokens(tokens, lexicon.codes[tokens])
        elif model.decoder.lexicon:
            _copy_neighbours(model, lexicon, tokens, known)
    return model.to(hardware.device), lexicon and lexicon.to(hardware.device)


def _vocabulary(settings: Training, corpus: Corpus, report: Reporter) -> Vocabulary:
    """The base model's words come first."""
    base = corpus.base.tokenizer if corpus.base else Vocabulary([])
    words, clip_counts = common_words(corpus.train.values(), settings.min_clips)
    dropped = {word.lower() for word in settings.drop_words}
    old = [word for word in base.entries if word.lower() not in dropped]
    words = [word for word in words if base.find(word) is None and word.lower() not in dropped]
    if settings.spelling:
        kept = {word.lower() for word in settings.keep_words}
        if typos := misspelt([word for word in words if word.lower() not in kept], clip_counts):
            report.note(
                f"Leaving out {counted(len(typos), 'misspelling')}: {listed(typos)}; "
                "name any that are right in the recipe's training.keep_words"
            )
            words = [word for word in words if word not in typos]
    if not old and not words:
        raise VidtellError(f"no word is used by {settings.min_clips} or more training clips")
    if old and words:
        report.note(f"Learning {counted(len(words), 'new word')}: {listed(words)}")
    return Vocabulary([*old, *words])


def _inherit(model: Model, base: Model) -> int:
    """Copy the base model's weights. Returns how many of the model's first tokens it knows."""
    rows = [row for row in map(base.tokenizer.find, model.tokenizer.tokens) if row is not None]
    tables = {id(table) for table in model.token_tables()}
    ours, theirs = ([*m.parameters(), *m.buffers()] for m in (model, base))
    for tensor, source in zip(ours, theirs, strict=True):
        if id(tensor) in tables:
            tensor[: len(rows)] = source[rows]
        else:
            tensor.copy_(source)
    return len(rows)


def _embed(
    words: Sequence[str], model: Model, folder: Path, hardware: Hardware, report: Reporter
) -> Tensor:
    """(words, sum of the text channels' widths). The first worker computes it for all."""
    parts = []
    for name in model.text_channels:
        channel = model.features[name]
        key = hashlib.sha256(json.dumps([channel.label, words]).encode()).hexdigest()[:16]
        path = folder / f"{name}-{key}.safetensors"
        if workers.current().first and not path.exists():
            made = embed_words(channel, words, hardware)
            vectors = np.stack(list(report.track(made, len(words), f"Reading words for {name}")))
            folder.mkdir(exist_ok=True)
            with atomic_path(path) as temporary:
                temporary.write_bytes(save({"vectors": torch.from_numpy(vectors)}))
        workers.current().broadcast(None)
        parts.append(load_file(path)["vectors"])
    return torch.cat(parts, dim=1)


def _copy_neighbours(model: Model, lexicon: Lexicon, new: Sequence[int], known: int) -> None:
    """Start each new word as the mean of its nearest known words, so that it fits where they do."""
    similarity = lexicon.codes[new] @ lexicon.codes[:known].T
    nearest = similarity.topk(min(_NEIGHBOURS, known)).indices
    for table in model.token_tables():
        if isinstance(table, nn.Parameter):
            table[new] = table[nearest].mean(dim=1)
