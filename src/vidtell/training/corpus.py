"""From a recipe's data to checked training and validation clips with their features."""

import hashlib
import json
from collections import ChainMap
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from vidtell.data import CaptionSet, Clip, read_captions
from vidtell.errors import VidtellError
from vidtell.features.choice import FeatureChoice
from vidtell.features.clip import ClipFeatures
from vidtell.features.extractor import Extractor
from vidtell.features.library import Library, from_store, from_videos
from vidtell.features.spec import FeatureSpec
from vidtell.features.store import FeatureStore
from vidtell.hardware import Hardware
from vidtell.progress import Reporter
from vidtell.training.recipe import Data, Recipe
from vidtell.training.splits import MIN_VALIDATION, hold_out, stated_splits
from vidtell.training.stand_ins import stand_ins
from vidtell.training.survey import survey

References = Mapping[str, Sequence[str]]


@dataclass(frozen=True)
class Corpus:
    spec: FeatureSpec
    features: Mapping[str, ClipFeatures]
    train: References
    validation: References
    means: Mapping[str, NDArray[np.float64]]
    """Each channel's mean unit vector over the training clips that have video."""
    failures: int = 0

    @cached_property
    def digest(self) -> str:
        """Changes with any caption, split or training video, so that no run resumes on others."""
        digest = hashlib.sha256(json.dumps([dict(self.train), dict(self.validation)]).encode())
        for mean in self.means.values():
            digest.update(mean.tobytes())
        return digest.hexdigest()


@contextmanager
def open_corpus(
    recipe: Recipe,
    captions: CaptionSet,
    folder: Path,
    hardware: Hardware,
    report: Reporter,
    also: Sequence[Clip] = (),
) -> Iterator[Corpus]:
    """Features that must be made are kept under `folder`. Clips in `also` get features too."""
    data = recipe.data
    stated = stated_splits(captions, data)
    with ExitStack() as stack:
        wanted = [*stated.train, *stated.validation, *also]
        library = _library(recipe, wanted, captions.mapping, folder, hardware, report, stack)
        for name, clips in zip(("training", "validation"), stated, strict=True):
            lacking = "video" if data.videos else "features"
            if absent := library.shortfall(clips, f"{name} clips", lacking):
                report.note(absent)
        train, validation = hold_out(stated, library, data)
        seen = [clip for clip in train if clip.id in library]
        if not seen:
            raise VidtellError("no training clip has a video or features")
        spec = library.store.spec
        means = survey(library, [clip.id for clip in seen])
        if validation:
            survey(library, [clip.id for clip in validation])

        features: Mapping[str, ClipFeatures] = library
        unseen = _caption_only(data, [clip for clip in train if clip.id not in library])
        if unseen:
            made = stand_ins(unseen, spec, means, folder / "text", hardware, report)
            features = ChainMap(made, library)  # type: ignore[arg-type]  # only the first is written
        corpus = Corpus(
            spec,
            features,
            {clip.id: clip.captions for clip in (*seen, *unseen)},
            {clip.id: clip.captions for clip in validation},
            means,
            library.failures,
        )
        held = sum(clip.split in ("train", None) for clip in validation)
        report.note(
            f"Training on {sum(map(len, corpus.train.values())):,} captions of "
            f"{len(corpus.train):,} clips{f' ({len(unseen):,} as text alone)' * bool(unseen)}; "
            + (
                f"validating on {len(validation):,} clips{f' ({held:,} held out)' * bool(held)}"
                if validation
                else f"too few clips to validate on {MIN_VALIDATION} or more, "
                "so training runs for a fixed length"
            )
        )
        yield corpus


def _library(
    recipe: Recipe,
    clips: Sequence[Clip],
    mapping: Mapping[str, str],
    folder: Path,
    hardware: Hardware,
    report: Reporter,
    stack: ExitStack,
) -> Library:
    if recipe.data.features:
        store = stack.enter_context(FeatureStore(recipe.data.features))
        if recipe.features:
            recipe.features.require(store.spec, f"the store {store.folder}")
        return from_store(store, clips, mapping)
    spec = (recipe.features or FeatureChoice()).resolve()
    store = stack.enter_context(FeatureStore.create(folder / "features", spec))
    return from_videos(store, Extractor(spec, hardware), clips, recipe.data.videos, mapping, report)


def _caption_only(data: Data, clips: Sequence[Clip]) -> list[Clip]:
    if not data.caption_only:
        return []
    allowed = read_captions(data.caption_only, data.mapping, language=data.language).clips
    return [clip for clip in clips if clip.id in allowed]
