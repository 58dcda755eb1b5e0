"""The recipe: everything that decides a run, read from TOML and checked before any work starts."""

import os
import re
import tomllib
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import (
    BeforeValidator,
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    field_validator,
    model_validator,
)

from vidtell.architecture import Architecture, Fraction, Search
from vidtell.backbones.choice import FeatureChoice
from vidtell.errors import VidtellError
from vidtell.limits import MAX_DEPTH
from vidtell.nn.registry import BUILT_IN, get_system
from vidtell.options import AnyPath
from vidtell.schema import Schema
from vidtell.text.vocabulary import split_words

_DEEP_KEY = re.compile(rf"(?:\.[^.=,\n]{{1,200}}){{{MAX_DEPTH}}}")  # tomllib is quadratic in these

_TEACHING = {"wide_layer": 0, "validations": 1, "noise": 0.4, "word_sample": 2048}

Paths = Annotated[
    tuple[Path, ...],
    BeforeValidator(lambda paths: [paths] if isinstance(paths, str | os.PathLike) else paths),
]
"""A list of paths, or one alone."""


class Data(Schema):
    captions: Paths = ()
    caption_only: Paths = ()
    """More caption files, whose training clips are learnt from text where they have no video."""
    brief_only: Paths = ()
    """More caption files, whose clips teach only the brief style."""
    videos: Paths = ()
    features: Path | None = None
    cache: Path | None = None
    """A folder in which runs share the outputs of the text towers and the language model."""
    mapping: Path | None = None
    language: str | None = None
    splits: dict[Literal["train", "val", "test"], Path] = Field(default_factory=dict)
    validation: Path | None = None
    """A list of clips to validate on as well, whatever their split."""
    holdout: Fraction | None = None
    """The share of training clips to validate on. The default is a tenth if there are no others."""
    holdout_seed: int = 0
    source_pattern: re.Pattern[str] | None = None
    """Finds the source video in a clip's id: its first group, or else the whole match."""


class Loss(Schema):
    """Weights of the terms that are added to the likelihood."""

    coverage: NonNegativeFloat = 0.0
    entropy: NonNegativeFloat = 0.05
    entropy_from: Fraction = 0.3
    """The share of training before the entropy term starts to rise to its weight."""
    balance: NonNegativeFloat = 0.1
    guide: NonNegativeFloat = 0.0


class Training(Schema):
    optimiser: Literal["adamw", "adadelta"] = "adamw"
    rate: PositiveFloat = 2e-3
    wide_layer: NonNegativeInt = 0
    """Layers with a larger fan-in get a proportionally lower rate, or their tanh saturates."""
    schedule: Literal["linear", "constant"] = "linear"
    weight_decay: NonNegativeFloat = 0.1
    gradient_limit: PositiveFloat = 10.0
    average: Fraction = 0.99
    """The decay of the moving average of the weights, which is validated and saved."""
    epochs: PositiveFloat = 6
    clips_per_batch: PositiveInt = 32
    captions_per_clip: PositiveInt = 5
    validations: PositiveInt = 12
    patience: PositiveInt = 5
    """Validations without a better CIDEr before training stops."""
    min_clips: PositiveInt = 2
    """A word is in the vocabulary if the captions of this many clips use it."""
    word_sample: NonNegativeInt = 512
    """Negatives in the sampled softmax; 0 is the exact softmax."""
    noise: NonNegativeFloat = 0.7
    step_dropout: Fraction = 0.25
    stand_ins: Fraction = 0.0
    """With text-only clips: how often a clip with video gets pseudo-features, as regularisation."""
    forecast_epochs: NonNegativeFloat = 7
    """Epochs for the word predictor."""
    spelling: bool = True
    """Whether misspellings are kept out of the vocabulary."""
    keep_words: tuple[str, ...] = ()
    drop_words: tuple[str, ...] = ()
    reach: Literal["similar", "all"] = "similar"
    """The clips that a pretrained model describes anew once it is taught."""


class Reward(Schema):
    """Self-critical training, in which the model learns from its own sentences."""

    samples: Annotated[int, Field(ge=0, le=64)] = 0
    """Sentences drawn for each clip of a batch."""
    likelihood: NonNegativeFloat = 0.05
    """The weight of the supervised loss, which keeps the sentences grammatical."""
    detail: NonNegativeFloat = 0.15
    """For the detailed style, the weight of informativeness; 100 points of CIDEr-D are 1."""
    doubt: NonNegativeFloat = 0.2
    """The penalty for a word that none of the clip's captions has, as a fraction of its IDF."""

    @field_validator("samples")
    @classmethod
    def _something_to_compare(cls, samples: int) -> int:
        if samples == 1:
            raise ValueError("must be 0, or 2 or more, as samples are compared with each other")
        return samples


class Comparison(Schema):
    systems: tuple[str, ...] = Field(BUILT_IN, min_length=1)
    seeds: tuple[NonNegativeInt, ...] = Field((0, 1, 2), min_length=1)
    split: str = "test"
    clips: Path | None = None
    """A list of the clips to report on, in place of the split."""
    published: Literal["msvd", "msrvtt-vgg", "msrvtt-googlenet"] | None = None
    """Which of the paper's tables to print alongside."""

    @field_validator("systems", "seeds")
    @classmethod
    def _once_each(cls, values: tuple[Any, ...]) -> tuple[Any, ...]:
        if len(set(values)) < len(values):
            raise ValueError("lists something twice")
        return values


class Recipe(Schema):
    seed: NonNegativeInt = 0
    data: Data = Data()
    features: FeatureChoice | None = None
    model: Architecture = Architecture()
    loss: Loss = Loss()
    training: Training = Training()
    reward: Reward = Reward()
    search: Search = Search()
    compare: Comparison = Comparison()

    @model_validator(mode="after")
    def _registered(self) -> Self:
        for name in (self.model.fusion, *self.compare.systems):
            get_system(name)
        return self

    @classmethod
    def read(cls, source: AnyPath | Mapping[str, Any] | None) -> Self:
        """The recipe in a dictionary, or in a file, whose paths start from its own folder."""
        if source is None or isinstance(source, Mapping):
            return cls.check(dict(source or {}), "the recipe")
        path = Path(source)
        try:
            text = path.read_text(encoding="utf-8-sig")
            if _DEEP_KEY.search(text):
                raise RecursionError
            values = tomllib.loads(text)
        except UnicodeDecodeError as error:
            raise VidtellError(f"{path}: not UTF-8 text; save it as UTF-8") from error
        except OSError as error:
            raise VidtellError(f"{path}: {error.strerror}") from error
        except RecursionError as error:
            raise VidtellError(f"{path}: nested over the limit of {MAX_DEPTH} levels") from error
        except ValueError as error:
            raise VidtellError(f"{path}: not valid TOML: {error}") from error
        stated = cls.check(values, path).model_dump(exclude_unset=True)
        return cls.check(_anchor(stated, path.parent), path)

    def with_data(self, **options: Any) -> Self:
        """A copy with these `[data]` values. `videos` or `features` replaces both of its own."""
        recipe = self
        if options.get("videos") or options.get("features"):
            data = self.data.model_copy(update={"videos": (), "features": None})
            recipe = self.model_copy(update={"data": data})
        return recipe.override(data=options)

    def override(self, **changes: Any) -> Self:
        """A copy with these values, or tables of values. `None` changes nothing."""
        return self.check(_merge(self.model_dump(exclude_unset=True), changes), "the recipe")

    def with_defaults(
        self, data: Sequence[Sequence[str]], base: tuple[Architecture, Search] | None = None
    ) -> Self:
        """Fill in what was left out to suit these clips' captions, and a model to start from."""
        clips, captions = len(data), sum(map(len, data))
        lengths = sorted(len(split_words(caption)) for own in data for caption in own)
        per_clip = min(5, -(-captions // clips))
        batch = min(max(clips // 12, 8), 32)
        batches = -(-captions // (per_clip * batch))
        longest = min(lengths[captions * 99 // 100], 200)
        defaults: dict[str, Any] = {
            "training": {
                "clips_per_batch": batch,
                "epochs": max(6, -(-400 // batches)),  # small sets still need some hundred steps
                "min_clips": 1 if clips < 1000 else 2,
            },
            "search": {"max_words": max(30, longest)},
        }
        if base:
            shape, search = base
            for name in sorted(self.model.model_fields_set - {"dropout"}):
                if getattr(self.model, name) != getattr(shape, name):
                    raise VidtellError(
                        f"model.{name} is {getattr(shape, name)} in the model to start from, "
                        "and cannot change; leave it out"
                    )
            defaults["model"] = dict(shape)
            defaults["search"] = dict(search) | {"max_words": max(search.max_words, longest)}
            if captions < 4 * clips:  # too few captions to fit the word predictor well
                weak = search.steering.get("brief", 0)
                defaults["search"]["steering"] = dict.fromkeys(search.steering, weak)
            defaults["loss"] = {"entropy": 0, "balance": 0}  # its gate is formed already
            defaults["training"] |= {
                "epochs": max(2, -(-200 // (batches * (1 + shape.styles)))),
                "rate": 1e-3,
                "wide_layer": 64,  # a few clips are soon overfitted
                "validations": 4,
            }
            if shape.decoder == "pretrained":  # it must say a correction word for word
                defaults["training"] |= _TEACHING | {"epochs": max(4, -(-120 // batches))}
                if self.training.reach == "all":  # the checker would prefer the general wording
                    defaults["search"] |= {"checker": None, "beam": 4}
        elif clips < 2000:
            defaults["model"] = {"hidden": 256, "pathway": 256, "attention": 64, "embedding": 192}
        if (base[0] if base else self.model).decoder == "pretrained":
            sizes = sorted(len(caption.encode()) for own in data for caption in own)
            most_tokens = min(sizes[captions * 99 // 100] + 1, 500)  # a token is a byte or more
            defaults["search"]["max_words"] = max(defaults["search"]["max_words"], most_tokens)
            banned = defaults["search"].get("banned_words", ())
            defaults["search"]["banned_words"] = sorted({*banned, *self.training.drop_words})
        if self.data.caption_only and not base:
            defaults["model"] = defaults.get("model", {}) | {"lexicon": True}
        return self.check(_merge(defaults, self.model_dump(exclude_unset=True)), "the recipe")


def _merge(base: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    merged = dict(base)
    for key, value in changes.items():
        if isinstance(value, Mapping):
            merged[key] = _merge(merged.get(key) or {}, value)
        elif value is not None:
            merged[key] = value
    return merged


def _anchor(value: Any, folder: Path) -> Any:
    if isinstance(value, dict):
        return {key: _anchor(item, folder) for key, item in value.items()}
    if isinstance(value, tuple):
        return tuple(_anchor(item, folder) for item in value)
    return folder / value.expanduser() if isinstance(value, Path) else value
