"""`vidtell.train`."""

import csv
import os
from collections.abc import Iterable, Mapping
from contextlib import nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from vidtell import workers
from vidtell.hardware import choose_hardware
from vidtell.model.pretrained import PretrainedModel
from vidtell.options import AnyPath, Precision
from vidtell.progress import reporter
from vidtell.training.base import load_base
from vidtell.training.corpus import open_corpus, read_training_captions
from vidtell.training.loop import fit
from vidtell.training.recipe import Recipe
from vidtell.training.run import claim_run
from vidtell.training.teaching import teach


@dataclass(frozen=True)
class Run(os.PathLike[str]):
    """A finished run. It stands for its folder wherever a model is named."""

    folder: Path
    failures: int
    """The videos, or folders of them, that could not be read and were left out."""

    def __fspath__(self) -> str:
        return str(self.folder)

    @property
    def log(self) -> list[dict[str, float]]:
        """The loss terms and scores at each validation."""
        rows = csv.DictReader((self.folder / "log.csv").read_text(encoding="utf-8").splitlines())
        return [{name: float(value) for name, value in row.items()} for row in rows]


def train(
    recipe: AnyPath | Mapping[str, Any] | None = None,
    *,
    output: AnyPath,
    captions: AnyPath | Iterable[AnyPath] | None = None,
    videos: AnyPath | Iterable[AnyPath] | None = None,
    features: AnyPath | None = None,
    caption_only: AnyPath | Iterable[AnyPath] | None = None,
    from_: AnyPath | None = None,
    validation: AnyPath | None = None,
    mapping: AnyPath | None = None,
    language: str | None = None,
    fusion: str | None = None,
    seed: int | None = None,
    device: str | None = None,
    precision: Precision | None = None,
    verbose: bool = False,
) -> Run:
    """Train a model in the folder `output`, or resume there, as `vidtell train` does.

    `recipe` is a TOML file or a dictionary of its tables. `from_` is a model to fine-tune.
    """
    settings = Recipe.read(recipe).override(seed=seed, model={"fusion": fusion})
    settings = settings.with_data(
        captions=captions,
        videos=videos,
        features=features,
        caption_only=caption_only,
        validation=validation,
        mapping=mapping,
        language=language,
    )
    captioned, folder = read_training_captions(settings.data), Path(output)
    with workers.join(device) as team:
        report, hardware = reporter(verbose), choose_hardware(team.device, precision)
        base = load_base(from_, settings, folder, report) if from_ else None
        with claim_run(folder) if team.first else nullcontext():
            team.broadcast(None)  # no other worker touches the folder before it is claimed
            with open_corpus(settings, captioned, folder, hardware, report, base=base) as corpus:
                run = teach if isinstance(base, PretrainedModel) else fit
                run(settings, corpus, folder, hardware, report)
    return Run(folder, corpus.failures if team.first else 0)
