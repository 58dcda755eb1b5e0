"""The model that a run starts from: a new one, or a base with the captions' new words."""

import hashlib
import json
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from safetensors.torch import load_file, save
from torch import Tensor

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
from vidtell.text.vocabulary import END, UNKNOWN, Vocabulary, common_words
from vidtell.text.word_classes import content_words
from vidtell.training.corpus import Corpus
from vidtell.training.recipe import Recipe, Training

_NEIGHBOURS = 5
_BY_WORD = (
    "embedding.weight",
    "vocabulary.weight",
    "word_bias",
    "codes",
    "forecast.vectors",
    "rarity",
)


@torch.no_grad()
def starting_model(
    recipe: Recipe, corpus: Corpus, folder: Path, hardware: Hardware, report: Reporter
) -> tuple[Model, Lexicon | None]:
    """The model, and the lexicon that stands in for missing videos, if there is need of one.

    The text towers' output is kept in `folder`, for a run that resumes.
    """
    vocabulary = _vocabulary(recipe.training, corpus, report)
    model = Model(recipe.model, recipe.search, corpus.spec, vocabulary)
    known = _inherit(model, corpus.base) if corpus.base else 0
    if not corpus.base:
        for name, standardiser in model.standardisers.items():
            standardiser.fit(torch.from_numpy(corpus.means[name]))  # type: ignore[operator]

    lexicon, words = model.decoder.lexicon, content_words(vocabulary)
    if lexicon:
        words = [number for number in words if number >= known]
    elif any(clip not in corpus.features for clip in corpus.train):
        widths = {name: channel.width for name, channel in model.features.items()}
        lexicon = Lexicon(widths, model.worded, len(vocabulary), recipe.model.hidden)
    if lexicon and words:
        texts = [vocabulary.words[number].lower() for number in words]
        vectors = _look_up(texts, model, folder / "text", hardware, report)
        lexicon.enter(torch.tensor(words), vectors)
        if not corpus.base:
            _start_from_meanings(model, lexicon, words)
        elif model.decoder.lexicon:
            _start_like_neighbours(model, lexicon, words, known)
    return model.to(hardware.device), lexicon and lexicon.to(hardware.device)


def _vocabulary(settings: Training, corpus: Corpus, report: Reporter) -> Vocabulary:
    """The base's words come first."""
    base = corpus.base.vocabulary if corpus.base else Vocabulary([])
    words, spread = common_words(corpus.train.values(), settings.min_clips)
    dropped = {word.lower() for word in settings.drop_words}
    old = [word for word in base.entries if word.lower() not in dropped]
    words = [w for w in words if base.number(w) == UNKNOWN and w.lower() not in dropped]
    if settings.spelling:
        kept = {word.lower() for word in settings.keep_words}
        if slips := misspelt([word for word in words if word.lower() not in kept], spread):
            report.note(
                f"Leaving out {counted(len(slips), 'misspelling')}: {listed(slips)}; "
                "name any that are right in the recipe's training.keep_words"
            )
            words = [word for word in words if word not in slips]
    if not old and not words:
        raise VidtellError(f"no word is used by {settings.min_clips} or more training clips")
    if old and words:
        report.note(f"Learning {counted(len(words), 'new word')}: {listed(words)}")
    return Vocabulary([*old, *words])


def _inherit(model: Model, base: Model) -> int:
    """Copy the base's weights. Returns how many of the model's words it knows."""
    words = model.vocabulary.entries
    rows = [END, UNKNOWN, *(n for n in map(base.vocabulary.number, words) if n != UNKNOWN)]
    own = model.state_dict()
    for name, tensor in base.state_dict().items():
        if name.endswith(_BY_WORD):
            own[name][: len(rows)] = tensor[rows]
        else:
            own[name] = tensor
    model.load_state_dict(own)
    return len(rows)


def _look_up(
    words: Sequence[str], model: Model, folder: Path, hardware: Hardware, report: Reporter
) -> Tensor:
    """The words in the lexicon's channels, side by side. The first worker does it for all."""
    parts = []
    for name in model.worded:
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


def _start_from_meanings(model: Model, lexicon: Lexicon, words: Sequence[int]) -> None:
    """Like words start with like vectors, and all with the frequency that Zipf's law gives them."""
    vectors = model.decoder.embedding.weight
    projected = lexicon.codes[words] @ torch.randn(lexicon.codes.shape[1], vectors.shape[1])
    vectors[words] = 0.6 * vectors[words] + 0.8 * torch.nn.functional.normalize(projected)
    model.decoder.word_bias.copy_(-torch.arange(len(vectors)).log1p())


def _start_like_neighbours(model: Model, lexicon: Lexicon, new: Sequence[int], known: int) -> None:
    """A new word starts as the known words nearest in meaning, so it fits where they do."""
    likeness = lexicon.codes[new] @ lexicon.codes[:known].T
    nearest = likeness.topk(min(_NEIGHBOURS, known)).indices
    decoder = model.decoder
    tables = [decoder.embedding.weight, decoder.word_bias]
    if decoder.vocabulary:
        tables.append(decoder.vocabulary.weight)
    if model.forecast:
        tables += [model.forecast.vectors, model.forecast.word_bias]
    for table in tables:
        table[new] = table[nearest].mean(dim=1)
