"""Training, beside the same model in plain PyTorch.

python benchmarks/decoder.py --captions FILE --features STORE
"""

import argparse
import copy
from collections.abc import Callable, Iterator
from itertools import cycle, islice
from pathlib import Path
from statistics import median
from time import perf_counter

import numpy as np
import plain
import torch
from rows import Row, print_table

from vidtell.backbones.spec import Imported
from vidtell.data import read_captions
from vidtell.features.clip import ClipFeatures, Track
from vidtell.features.store import FeatureStore
from vidtell.hardware import choose_hardware, has_bfloat16, tune_process
from vidtell.model.folder import load_model
from vidtell.model.location import SHIPPED
from vidtell.model.model import Model
from vidtell.text.vocabulary import Vocabulary, common_words
from vidtell.training.corpus import Corpus
from vidtell.training.recipe import Recipe
from vidtell.training.trainer import Trainer

PAPER = Path(__file__).parents[1] / "recipes/paper-msvd.toml"


def time_in_turns(rounds: int, *sides: Callable[[], object]) -> list[float]:
    """Each side's median seconds, taking turns, after a round to warm up."""
    times = [[] for _ in sides]
    for _ in range(rounds + 1):
        for side, own in zip(sides, times, strict=True):
            started = perf_counter()
            side()
            if torch.cuda.is_available():
                torch.cuda.synchronize()
            own.append(perf_counter() - started)
    return [median(own[1:]) for own in times]


def training(name: str, recipe: Recipe, model: Model, corpus: Corpus) -> Row:
    theirs, settings = copy.deepcopy(model), recipe.training
    trainer = Trainer(recipe, corpus, model, None)
    batches = trainer.batches.starting_at(0)
    size = settings.clips_per_batch * settings.captions_per_clip
    pairs = [(clip, caption) for clip, own in corpus.train.items() for caption in own]
    random, batch_sizes = np.random.default_rng(0), []
    kind = torch.optim.Adadelta if settings.optimiser == "adadelta" else torch.optim.AdamW
    optimiser = kind(theirs.parameters())

    def our_step() -> None:
        batch = next(batches)
        batch_sizes.append(sum(len(captions) for _, captions in batch))
        trainer.step(batch)

    def their_step() -> None:
        clips, texts = zip(*(pairs[n] for n in random.integers(len(pairs), size=size)), strict=True)
        rows = [torch.tensor(model.tokenizer.encode(t, model.search.max_words)) for t in texts]
        padded = torch.nn.utils.rnn.pad_sequence(rows, True, plain.PADDING).to(model.device)
        channels = list(theirs.collate([corpus.features[clip] for clip in clips]).values())
        optimiser.zero_grad()
        plain.loss(theirs.decoder.train(), channels, padded).backward()
        torch.nn.utils.clip_grad_norm_(theirs.parameters(), settings.gradient_limit)
        optimiser.step()

    ours, other = time_in_turns(4, our_step, their_step)
    ours, other = median(batch_sizes) / ours, size / other
    precision = "bfloat16" if has_bfloat16(model.device) else "float32"
    return Row(
        f"Training, {name} sizes",
        f"{ours:.0f} captions a second, {precision}",
        f"Plain PyTorch, float32: {other:.0f}",
        f"{ours / other:.1f} times faster",
    )


def rows(captions: Path, features: Path) -> Iterator[Row]:
    """`captions` should be MSVD's, and `features` a store with the default backbones."""
    tune_process()
    device = choose_hardware().device
    train = read_captions([captions]).select("train").references()
    with FeatureStore(features) as store:
        clips = [store[clip] for clip in islice(cycle(store), 256)]
    shipped = load_model("fast").to(device)

    corpus = Corpus(shipped.features, dict(zip(train, cycle(clips))), train, {}, {})
    # Without styles both sides learn from the same captions.
    recipe = Recipe.read(SHIPPED["fast"] / "recipe.toml").override(model={"styles": False})
    yield training("the shipped", recipe, shipped, corpus)

    recipe = Recipe.read(PAPER)
    spec = {name: Imported(backbone=name, width=4096) for name in ("appearance", "motion")}
    noise = Track(np.random.default_rng(0).normal(size=(28, 4096)).astype(np.float16), np.zeros(28))
    clip = ClipFeatures(0, 0, dict.fromkeys(spec, noise))
    vocabulary = Vocabulary(common_words(train.values(), 1)[0])
    model = Model(recipe.model, recipe.search, spec, vocabulary).to(device)
    corpus = Corpus(spec, dict.fromkeys(train, clip), train, {}, {})
    yield training("the paper's", recipe.override(training={"word_sample": 512}), model, corpus)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--captions", type=Path, required=True)
    parser.add_argument("--features", type=Path, required=True)
    print_table(rows(**vars(parser.parse_args())))
