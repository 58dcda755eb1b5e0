"""From a recipe's data to checked training and validation clips with their features."""

import hashlib
import json
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from vidtell.backbones.choice import FeatureChoice
from vidtell.backbones.registry import has_text_tower
from vidtell.backbones.spec import KEYFRAME, SMOLVLM, Channel, FeatureSpec, require_features
from vidtell.backbones.text_towers import require_text_towers
from vidtell.data import CaptionSet, Clip, read_captions
from vidtell.errors import VidtellError
from vidtell.features.clip import ClipFeatures
from vidtell.features.extractor import Extractor
from vidtell.features.lookup import from_store, from_videos
from vidtell.features.store import FeatureStore
from vidtell.hardware import Hardware
from vidtell.model.folder import load_model
from vidtell.model.location import SHIPPED
from vidtell.model.model import Model
from vidtell.nn.registry import get_system
from vidtell.progress import Reporter
from vidtell.training.feature_statistics import feature_means
from vidtell.training.recipe import Data, Recipe
from vidtell.training.splits import MIN_VALIDATION, hold_out, stated_splits
from vidtell.training.word_statistics import References


@dataclass(frozen=True)
class Corpus:
    spec: FeatureSpec
    features: Mapping[str, ClipFeatures]
    """Training clips that are not here are learnt from text alone."""
    train: References
    validation: References
    means: Mapping[str, NDArray[np.float64]]
    """Each channel's mean unit vector over the training clips that have video."""
    failures: int = 0
    base: Model | None = None
    """The model to start from."""
    validation_digest: str = ""
    """Changes with any validation video."""
    brief_only: Collection[str] = ()
    held_out: Sequence[str] = ()
    """The validation clips that were drawn from the training clips."""

    @cached_property
    def digest(self) -> str:
        """Changes with any caption, split or training video, so that no run resumes on others."""
        digest = hashlib.sha256(json.dumps([dict(self.train), dict(self.validation)]).encode())
        for mean in self.means.values():
            digest.update(mean.tobytes())
        for tensor in self.base.state_dict().values() if self.base else ():
            digest.update(tensor.numpy().tobytes())
        return digest.hexdigest()


def read_training_captions(data: Data) -> CaptionSet:
    files = [*data.captions, *data.brief_only, *data.caption_only]
    if not files:
        raise VidtellError("give --captions, or name them in the recipe's [data]")
    if (data.captions or data.brief_only or data.videos) and bool(data.videos) == bool(
        data.features
    ):
        raise VidtellError("give either --videos or --features")
    splits = {str(name): path for name, path in data.splits.items()}
    return read_captions(files, data.mapping, splits, data.language)


@contextmanager
def open_corpus(
    recipe: Recipe,
    captions: CaptionSet,
    folder: Path,
    hardware: Hardware,
    report: Reporter,
    also: Sequence[Clip] = (),
    base: Model | None = None,
) -> Iterator[Corpus]:
    """Features that must be made are kept under `folder`. Clips in `also` get features too."""
    data = recipe.data
    for line in captions.notes:
        report.note(line)
    stated = stated_splits(captions, data)
    with ExitStack() as stack:
        spec, store = _features(recipe, base, folder, stack)
        architecture = base.architecture if base else recipe.model
        if data.caption_only or architecture.lexicon:
            _require_lexicon([spec[name] for name in get_system(architecture.fusion).select(spec)])
        features: Mapping[str, ClipFeatures] = {}
        failures = 0
        if store is not None:
            wanted = [*stated.train, *stated.validation, *also]
            features = found = (
                from_store(store, wanted, captions.mapping)
                if data.features
                else from_videos(
                    store, Extractor(spec, hardware), wanted, data.videos, captions.mapping, report
                )
            )
            failures = found.failures
            for name, clips in zip(("training", "validation"), stated, strict=True):
                lacking = "video" if data.videos else "features"
                if absent := found.shortfall(clips, f"{name} clips", lacking):
                    report.note(absent)
        train, validation = hold_out(stated, features, data)
        with_video = [clip for clip in train if clip.id in features]
        optional = _ids(data.caption_only, data)
        text_only = [clip for clip in train if clip.id in optional and clip.id not in features]
        if not with_video and (store is not None or not text_only):
            raise VidtellError("no training clip has a video or features")
        means = (
            feature_means(features, [clip.id for clip in with_video])
            if with_video
            else _borrowed_means(spec, base)
        )
        validation_means = feature_means(features, [clip.id for clip in validation]).values()
        marked = {clip.id for clip in stated.validation}
        corpus = Corpus(
            spec,
            features,
            {clip.id: clip.captions for clip in (*with_video, *text_only)},
            {clip.id: clip.captions for clip in validation},
            means,
            failures,
            base,
            hashlib.sha256(b"".join(map(bytes, validation_means))).hexdigest(),
            _ids(data.brief_only, data),
            [clip.id for clip in validation if clip.id not in marked],
        )
        held = len(corpus.held_out)
        report.note(
            f"Training on {sum(map(len, corpus.train.values())):,} captions of "
            f"{len(corpus.train):,} clips"
            + f" ({len(text_only):,} as text alone)" * bool(text_only)
            + "; "
            + (
                f"validating on {len(validation):,} clips{f' ({held:,} held out)' * bool(held)}"
                if validation
                else f"too few clips to validate on {MIN_VALIDATION} or more, "
                "so training runs for a fixed length"
            )
        )
        yield corpus


def _features(
    recipe: Recipe, base: Model | None, folder: Path, stack: ExitStack
) -> tuple[FeatureSpec, FeatureStore | None]:
    """How the features are made, and where they are kept, unless there is only text."""
    if base and recipe.features:
        recipe.features.require(base.features, "the model to start from")
    if recipe.data.features:
        store = stack.enter_context(FeatureStore(recipe.data.features))
        where = f"the store {store.folder}"
        if base:
            require_features(base.features, "the model to start from", store.spec, where)
        elif recipe.features:
            recipe.features.require(store.spec, where)
        return base.features if base else store.spec, store
    spec = base.features if base else (recipe.features or FeatureChoice()).resolve()
    if recipe.model.decoder == "pretrained":
        spec = {**spec, KEYFRAME: SMOLVLM}
    if not recipe.data.videos:
        return spec, None
    return spec, stack.enter_context(FeatureStore.create(folder / "features", spec))


def _require_lexicon(channels: Sequence[Channel]) -> None:
    """Find out before any extraction whether words can be embedded."""
    if not (towers := [channel for channel in channels if has_text_tower(channel)]):
        labels = " and ".join(channel.label for channel in channels)
        raise VidtellError(f"a lexicon and text alone need a text tower, which {labels} lack")
    require_text_towers(towers)


def _borrowed_means(spec: FeatureSpec, base: Model | None) -> dict[str, NDArray[np.float64]]:
    """With no video at all, only another model can say where videos lie in a backbone's space."""
    model = base or load_model(SHIPPED["fast"])
    require_features(spec, "this run", model.features, "the fast model, which text alone needs,")
    return {name: model.standardisers[name].get_buffer("mean").double().numpy() for name in spec}


def _ids(files: Sequence[Path], data: Data) -> Collection[str]:
    return read_captions(files, data.mapping, language=data.language).clips.keys() if files else ()
