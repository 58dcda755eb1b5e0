"""`vidtell compare`."""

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
from vidtell.cli.score import ClipsOption, LanguageOption, MappingOption
from vidtell.cli.train import RecipeArgument, ValidationOption


def compare(
    output: Annotated[
        Path,
        typer.Option(
            "--output", "-o", metavar="DIR", file_okay=False, help="For the runs and the table."
        ),
    ],
    recipe: RecipeArgument = None,
    captions: CaptionsOption = None,
    videos: VideosOption = None,
    features: FeaturesOption = None,
    validation: ValidationOption = None,
    clips: ClipsOption = None,
    mapping: MappingOption = None,
    language: LanguageOption = None,
    device: DeviceOption = None,
    precision: PrecisionOption = None,
) -> None:
    """Train several systems over several seeds and tabulate them. The same command resumes."""
    comparison = vidtell.compare(**locals(), verbose=True)
    print(comparison, end="")
    if comparison.failures:
        raise typer.Exit(1)
