"""The recipe: everything that decides a run, read from TOML and checked before any work starts."""

import tomllib
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any, Literal, Self, get_args

from pydantic import (
    BeforeValidator,
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    field_validator,
)

from vidtell.architecture import Architecture, Search, Share
from vidtell.backbones.choice import FeatureChoice
from vidtell.errors import VidtellError
from vidtell.options import FusionName
from vidtell.schema import Schema
from vidtell.text.vocabulary import split_words

Paths = Annotated[
    tuple[Path, ...], BeforeValidator(lambda paths: [paths] if isinstance(paths, str) else paths)
]
"""A list of paths, or one alone."""


class Data(Schema):
    captions: Paths = ()
    caption_only: Paths = ()
    """More caption files, whose training clips are learnt from text where they have no video."""
    videos: Paths = ()
    features: Path | None = None
    mapping: Path | None = None
    language: str | None = None
    splits: dict[Literal["train", "val", "test"], Path] = Field(default_factory=dict)
    validation: Path | None = None
    """A list of clips to validate on as well, whatever their split."""
    holdout: Share | None = None
    """The share of training clips to validate on. The default is a tenth if there are no others."""
    holdout_seed: int = 0


class Loss(Schema):
    """Weights of the terms that are added to the likelihood."""

    coverage: NonNegativeFloat = 0.0
    entropy: NonNegativeFloat = 0.05
    entropy_from: Share = 0.3
    """The share of training before the entropy term starts to rise to its weight."""
    balance: NonNegativeFloat = 0.3
    guide: NonNegativeFloat = 0.0


class Training(Schema):
    optimiser: Literal["adamw", "adadelta"] = "adamw"
    rate: PositiveFloat = 2e-3
    wide_layer: NonNegativeInt = 0
    """A layer with more inputs than this learns slower in proportion, or its tanh saturates."""
    schedule: Literal["linear", "constant"] = "linear"
    weight_decay: NonNegativeFloat = 0.1
    gradient_limit: PositiveFloat = 10.0
    average: Share = 0.99
    """The decay of the running average of weights that is validated and saved."""
    epochs: PositiveFloat = 6
    clips_per_batch: PositiveInt = 32
    captions_per_clip: PositiveInt = 5
    validations: PositiveInt = 12
    patience: PositiveInt = 5
    """Validations without a better CIDEr before training stops."""
    min_clips: PositiveInt = 2
    """A word is in the vocabulary if the captions of this many clips use it."""
    word_sample: NonNegativeInt = 512
    """How many words from outside the batch stand for them all in the softmax; 0 is exact."""
    noise: NonNegativeFloat = 0.7
    step_dropout: Share = 0.25
    stand_ins: Share = 0.0
    """When some clips are text alone, how often one with video is treated so, against rote."""
    forecast_epochs: NonNegativeFloat = 7
    spelling: bool = False
    """Whether misspellings are kept out of the vocabulary. `sized` turns it on for a new run."""
    keep_words: tuple[str, ...] = ()
    drop_words: tuple[str, ...] = ()


class Reward(Schema):
    """Self-critical training, in which the model learns from its own sentences."""

    samples: Annotated[int, Field(ge=0, le=64)] = 0
    """Sentences drawn for each clip of a batch."""
    likelihood: NonNegativeFloat = 0.05
    """The weight that is left to the ordinary loss, which keeps the grammar sound."""
    detail: NonNegativeFloat = 0.15
    """For the detailed style, the worth of a nat of information; 100 points of CIDEr-D are 1."""
    doubt: NonNegativeFloat = 0.2
    """The cost of a word that none of the clip's captions has, as a share of its information."""

    @field_validator("samples")
    @classmethod
    def _something_to_compare(cls, samples: int) -> int:
        if samples == 1:
            raise ValueError("must be 0, or 2 or more, as samples are compared with each other")
        return samples


class Comparison(Schema):
    systems: tuple[FusionName, ...] = Field(get_args(FusionName), min_length=1)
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

    @classmethod
    def read(cls, path: Path | None) -> Self:
        """The recipe in a file, whose paths start from its own folder; or the defaults."""
        if path is None:
            return cls()
        try:
            values = tomllib.loads(path.read_text(encoding="utf-8-sig"))
        except UnicodeDecodeError as error:
            raise VidtellError(f"{path}: not UTF-8 text; save it as UTF-8") from error
        except OSError as error:
            raise VidtellError(f"{path}: {error.strerror}") from error
        except tomllib.TOMLDecodeError as error:
            raise VidtellError(f"{path}: not valid TOML: {error}") from error
        stated = cls.check(values, path).model_dump(exclude_unset=True)
        return cls.check(_anchor(stated, path.parent), path)

    def override(self, **changes: Any) -> Self:
        """A copy with these values, or tables of values. `None` changes nothing."""
        return self.check(_merge(self.model_dump(exclude_unset=True), changes), "the recipe")

    def sized(
        self, data: Sequence[Sequence[str]], base: tuple[Architecture, Search] | None = None
    ) -> Self:
        """Fill in what was left out to suit these clips' captions, and a model to start from."""
        clips, captions = len(data), sum(map(len, data))
        lengths = sorted(len(split_words(own[0])) for own in data)
        per_clip = min(5, -(-captions // clips))
        batch = min(max(clips // 12, 8), 32)
        batches = -(-captions // (per_clip * batch))
        longest = min(lengths[clips * 99 // 100], 200)
        defaults: dict[str, Any] = {
            "training": {
                "clips_per_batch": batch,
                "epochs": max(6, -(-400 // batches)),  # small sets still need some hundred steps
                "min_clips": 1 if clips < 1000 else 2,
                "spelling": True,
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
            if captions < 4 * clips:  # too few to tell what is detail from what is the user's way
                gentle = search.steering.get("brief", 0)
                defaults["search"]["steering"] = dict.fromkeys(search.steering, gentle)
            defaults["loss"] = {"entropy": 0, "balance": 0}  # its gate is formed already
            defaults["training"] |= {
                "epochs": max(2, -(-200 // (batches * (1 + shape.styles)))),
                "rate": 1e-3,
                "wide_layer": 64,  # a few clips are soon learnt by rote
                "validations": 4,
            }
        elif clips < 2000:
            defaults["model"] = {"hidden": 256, "pathway": 256, "attention": 64, "embedding": 192}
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
