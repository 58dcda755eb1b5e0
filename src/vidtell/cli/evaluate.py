"""`vidtell evaluate`."""

from pathlib import Path
from typing import Annotated

import typer

import vidtell
from vidtell.cli.common import (
    BeamOption,
    CaptionsOption,
    DeviceOption,
    FeaturesOption,
    ModelOption,
    OverwriteOption,
    PrecisionOption,
    StyleOption,
    VideosOption,
)
from vidtell.cli.score import (
    AgainstOption,
    ClipsOption,
    IdentifiedOption,
    JsonOption,
    LanguageOption,
    MappingOption,
    PerClipOption,
    SplitOption,
)


def evaluate(
    captions: CaptionsOption,
    videos: VideosOption = None,
    features: FeaturesOption = None,
    model: ModelOption = None,
    split: SplitOption = None,
    clips: ClipsOption = None,
    output: Annotated[
        Path | None,
        typer.Option(
            "--output",
            "-o",
            metavar="PREDICTIONS",
            dir_okay=False,
            help="Keep the captions, as JSON Lines, JSON or CSV.",
        ),
    ] = None,
    overwrite: OverwriteOption = False,
    mapping: MappingOption = None,
    language: LanguageOption = None,
    against: AgainstOption = None,
    per_clip: PerClipOption = False,
    identified: IdentifiedOption = False,
    as_json: JsonOption = False,
    style: StyleOption = None,
    beam: BeamOption = None,
    device: DeviceOption = None,
    precision: PrecisionOption = None,
) -> None:
    """Caption clips and score the result. Captions that have splits are scored on `test`."""
    options = {name: value for name, value in locals().items() if name != "as_json"}
    evaluation = vidtell.evaluate(**options, verbose=True)
    print(evaluation.report.json() if as_json else evaluation)
    if not evaluation.complete:
        raise typer.Exit(1)
