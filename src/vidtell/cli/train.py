"""`vidtell train`."""

from pathlib import Path
from typing import Annotated

import typer

import vidtell
from vidtell.cli.common import (
    CaptionsOption,
    DeviceOption,
    FeaturesOption,
    PrecisionOption,
    VideosOption,
)
from vidtell.cli.score import LanguageOption, MappingOption

RecipeArgument = Annotated[
    Path | None,
    typer.Argument(metavar="[RECIPE.toml]", help="Settings; the defaults suit the data's size."),
]
ValidationOption = Annotated[
    Path | None,
    typer.Option(metavar="LIST", help="Clips to validate on, besides the validation split."),
]


def train(
    output: Annotated[
        Path,
        typer.Option(
            "--output", "-o", metavar="RUN", file_okay=False, help="The folder for the model."
        ),
    ],
    recipe: RecipeArgument = None,
    captions: CaptionsOption = None,
    videos: VideosOption = None,
    features: FeaturesOption = None,
    caption_only: Annotated[
        list[Path] | None,
        typer.Option(
            metavar="FILE...",
            help="More caption files, whose clips are learnt from text where they have no video.",
        ),
    ] = None,
    from_: Annotated[
        str | None,
        typer.Option(
            "--from", metavar="MODEL", help="A model to go on from; `default` is the shipped one."
        ),
    ] = None,
    validation: ValidationOption = None,
    mapping: MappingOption = None,
    language: LanguageOption = None,
    fusion: Annotated[
        str | None, typer.Option(metavar="NAME", help="tddf, another of the paper's, or your own.")
    ] = None,
    seed: Annotated[int | None, typer.Option(min=0, help="The default is 0.")] = None,
    device: DeviceOption = None,
    precision: PrecisionOption = None,
) -> None:
    """Train a model on captioned clips. After a kill, the same command resumes."""
    if vidtell.train(**locals(), verbose=True).failures:
        raise typer.Exit(1)
