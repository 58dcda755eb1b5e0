"""The model that a run starts from: a new one, or a base model with the captions' new words."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from vidtell import workers
from vidtell.backbones.text_towers import embed_words
from vidtell.batching import batched
from vidtell.errors import VidtellError
from vidtell.files import atomic_path
from vidtell.generation.fluency import Trigrams, common_trigrams
from vidtell.hardware import Hardware
from vidtell.messages import counted, listed
from vidtell.model.decoders import build_model
from vidtell.model.folder import load_model
from vidtell.model.location import SHIPPED
from vidtell.model.model import Model
from vidtell.model.pretrained import PretrainedModel
from vidtell.model.taught import TaughtModel
from vidtell.nn.lexicon import Lexicon
from vidtell.progress import Reporter
from vidtell.text.spelling import misspelt
from vidtell.text.vocabulary import common_words
from vidtell.text.word_classes import content_tokens
from vidtell.training.corpus import Corpus
from vidtell.training.recipe import Recipe

_NEIGHBOURS = 5
_MANY_CLIPS = 2000


@torch.no_grad()
def initial_model(
    recipe: Recipe, corpus: Corpus, folder: Path, hardware: Hardware, report: Reporter
) -> tuple[Model, Lexicon | None]:
    """The model, and the lexicon for pseudo-features, which need not be part of the model.

    The text towers' output is cached in `folder`, for a run that resumes.
    """
    base, architecture = corpus.base, recipe.model
    old, new = _words(recipe, corpus, report)
    if architecture.decoder == "pretrained" and (base or recipe.training.min_clips == 1):
        sentences = (caption for captions in corpus.train.values() for caption in captions)
        new += PretrainedModel.make_tokenizer([*old, *new], corpus.spec).unspeakable(sentences)
    general = getattr(base, "general", base)
    if isinstance(general, PretrainedModel) and recipe.training.reach == "similar":
        count = len(set(old).intersection(general.tokenizer.entries))
        sizes = {"general_words": count, "general_tokens": general.search.max_words}
        architecture = architecture.model_copy(update=sizes)
    elif base:
        architecture = architecture.model_copy(update={"general_words": 0})
    model = build_model(architecture, recipe.search, corpus.spec, [*old, *new])
    tokenizer, known = model.tokenizer, 0
    if isinstance(base, PretrainedModel):
        _inherit_head(model, base)
    elif base:
        known = _inherit(model, base)
    else:
        for name, standardiser in model.standardisers.items():
            standardiser.fit(torch.from_numpy(corpus.means[name]))  # type: ignore[operator]
        if isinstance(model, PretrainedModel):
            _borrow_lexicon(model, load_model(SHIPPED["fast"]))
    if recipe.search.fluency:
        model.trigrams = _trigrams(model, corpus)
    if isinstance(model, TaughtModel):
        assert general
        _inherit_head(model.general, general)
        if isinstance(base, TaughtModel):
            model.router.add(base.router.anchors)
        clips = batched((corpus.features[clip] for clip in corpus.train), 256)
        model.router.add(torch.cat([model.embed(batch) for batch in clips]))

    lexicon, tokens = model.decoder.lexicon, content_tokens(tokenizer)
    if lexicon:
        embedded = lexicon.codes.any(dim=1)[lexicon.rows].tolist()
        tokens = [token for token in tokens if token >= known and not embedded[token]]
    elif architecture.decoder == "lstm" and any(c not in corpus.features for c in corpus.train):
        lexicon = Lexicon(model.widths, model.text_channels, len(tokenizer), recipe.model.hidden)
    if lexicon and tokens:
        words = [tokenizer.tokens[token].lower() for token in tokens]
        vectors = _embed(words, model, folder / "text", hardware, report)
        lexicon.set_embeddings(torch.tensor(tokens), vectors)
        if not corpus.base:
            model.decoder.initialise_tokens(tokens, lexicon.codes[lexicon.rows[tokens]])
        elif model.decoder.lexicon and known:
            _copy_neighbours(model, lexicon, tokens, known)
    return model.on(hardware), lexicon and lexicon.to(hardware.device)


def _words(recipe: Recipe, corpus: Corpus, report: Reporter) -> tuple[list[str], list[str]]:
    """The base model's words that stay, and the new ones."""
    settings, entries = recipe.training, corpus.base.tokenizer.entries if corpus.base else ()
    words, clip_counts = common_words(corpus.train.values(), settings.min_clips)
    dropped = {word.lower() for word in settings.drop_words}
    old = [word for word in entries if word.lower() not in dropped]
    dropped.update(word.lower() for word in entries)
    words = [word for word in words if word.lower() not in dropped]
    if settings.spelling and recipe.model.decoder == "lstm":  # sub-words can spell anything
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
    return old, words


def _inherit(model: Model, base: Model) -> int:
    """Copy the base model's weights. Returns how many of the model's first tokens it knows."""
    rows = [row for row in map(base.tokenizer.find, model.tokenizer.tokens) if row is not None]
    tables = {id(table) for table in model.token_tables()}
    ours, theirs = (
        [*m.parameters(), *(b for name, b in m.named_buffers() if not name.endswith(".rows"))]
        for m in (model, base)
    )
    for tensor, source in zip(ours, theirs, strict=True):
        if id(tensor) in tables:
            tensor[: len(rows)] = source[rows]
        else:
            tensor.copy_(source)
    return len(rows)


def _trigrams(model: Model, corpus: Corpus) -> Trigrams:
    """The base model's, and the captions'. In a large set, one clip's alone are often slips."""
    least = 1 if len(corpus.train) < _MANY_CLIPS else 2
    own = common_trigrams(corpus.train.values(), model.tokenizer, least)
    if not corpus.base:
        return own
    found = map(model.tokenizer.find, corpus.base.tokenizer.tokens)
    old = np.array([-1 if token is None else token for token in found], np.int32)[
        corpus.base.trigrams
    ]
    return np.unique(np.concatenate([own, old[old.min(axis=1) >= 0]]), axis=0)


def _inherit_head(model: Model, base: Model) -> None:
    """Copy a pretrained model's weights, and its lexicon's rows for the tokens that both name."""
    others = ("general.", "router.", "decoder.lexicon.codes")
    own = {
        name: tensor for name, tensor in base.state_dict().items() if not name.startswith(others)
    }
    model.load_state_dict(own, strict=False)
    if (ours := model.decoder.lexicon) and (theirs := base.decoder.lexicon):
        words = base.tokenizer.tokens
        both = [t for t in content_tokens(model.tokenizer) if model.tokenizer.tokens[t] == words[t]]
        ours.codes[ours.rows[both]] = theirs.codes[theirs.rows[both]].to(ours.codes)


def _borrow_lexicon(model: Model, lender: Model) -> None:
    """Take the words that the same text towers have embedded before, which saves many minutes."""
    ours, theirs = model.decoder.lexicon, lender.decoder.lexicon
    towers = [[own.features[name] for name in own.text_channels] for own in (model, lender)]
    if ours and theirs and towers[0] == towers[1]:
        ours.centre.copy_(theirs.centre)
        for token in content_tokens(model.tokenizer):
            if (same := lender.tokenizer.find(model.tokenizer.tokens[token])) is not None:
                ours.codes[ours.rows[token]] = theirs.codes[theirs.rows[same]]


def _embed(
    words: Sequence[str], model: Model, folder: Path, hardware: Hardware, report: Reporter
) -> Tensor:
    """(words, sum of the text channels' widths). The first worker computes it for all."""
    parts = []
    for name in model.text_channels:
        channel = model.features[name]
        path = folder / f"{channel.label.rpartition('/')[2]}.npz"
        known = _read_vectors(path)
        if workers.current().first and (new := [word for word in words if word not in known]):
            made = embed_words(channel, new, hardware)
            made = report.track(made, len(new), f"Reading {name} words")
            known |= zip(new, made, strict=True)
            folder.mkdir(parents=True, exist_ok=True)
            with atomic_path(path) as temporary, temporary.open("wb") as file:
                np.savez(file, words=list(known), vectors=list(known.values()))
        workers.current().broadcast(None)
        known = _read_vectors(path)
        parts.append(torch.from_numpy(np.stack([known[word] for word in words])))
    return torch.cat(parts, dim=1)


def _read_vectors(path: Path) -> dict[str, NDArray[np.float32]]:
    if not path.exists():
        return {}
    with np.load(path) as stored:
        return dict(zip(stored["words"].tolist(), stored["vectors"], strict=True))


def _copy_neighbours(model: Model, lexicon: Lexicon, new: Sequence[int], known: int) -> None:
    """Start each new word as the mean of its nearest known words, so that it fits where they do."""
    similarity = lexicon.codes[new] @ lexicon.codes[:known].T
    nearest = similarity.topk(min(_NEIGHBOURS, known)).indices
    for table in model.token_tables():
        if isinstance(table, nn.Parameter):
            table[new] = table[nearest].mean(dim=1)
