"""`vidtell train`."""

from contextlib import nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from vidtell.cli.common import (
    CaptionsOption,
    DeviceOption,
    FeaturesOption,
    PrecisionOption,
    VideosOption,
    require_one_source,
)
from vidtell.cli.progress import REPORTER
from vidtell.cli.score import LanguageOption, MappingOption
from vidtell.errors import VidtellError
from vidtell.options import FusionName

if TYPE_CHECKING:
    from vidtell.data import CaptionSet
    from vidtell.training.recipe import Recipe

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
    recipe_file: Annotated[
        Path | None,
        typer.Argument(
            metavar="[RECIPE.toml]", help="Settings; the defaults suit the data's size."
        ),
    ] = None,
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
    base: Annotated[
        str | None,
        typer.Option(
            "--from", metavar="MODEL", help="A model to go on from; `default` is the shipped one."
        ),
    ] = None,
    validation: ValidationOption = None,
    mapping: MappingOption = None,
    language: LanguageOption = None,
    fusion: Annotated[FusionName | None, typer.Option(help="The system; tddf by default.")] = None,
    seed: Annotated[int | None, typer.Option(min=0, help="The default is 0.")] = None,
    device: DeviceOption = None,
    precision: PrecisionOption = None,
) -> None:
    """Train a model on captioned clips. After a kill, the same command resumes."""
    recipe, captioned = read_inputs(
        recipe_file,
        captions=captions,
        videos=videos,
        features=features,
        caption_only=caption_only,
        validation=validation,
        mapping=mapping,
        language=language,
    )
    recipe = recipe.override(seed=seed, model={"fusion": fusion})

    from vidtell import workers
    from vidtell.hardware import choose_hardware
    from vidtell.model.folder import load_model
    from vidtell.progress import SILENT
    from vidtell.training import loop
    from vidtell.training.corpus import open_corpus
    from vidtell.training.run import claim

    with workers.join(device) as team, claim(output) if team.first else nullcontext():
        team.broadcast(None)  # no other worker touches the folder before it is claimed
        report = REPORTER if team.first else SILENT
        for line in captioned.notes:
            report.note(line)
        hardware = choose_hardware(team.device, precision)
        start = load_model(base) if base else None
        with open_corpus(recipe, captioned, output, hardware, report, base=start) as corpus:
            loop.train(recipe, corpus, output, hardware, report)
    if corpus.failures and team.first:
        raise typer.Exit(1)


def read_inputs(recipe_file: Path | None, **options: Any) -> "tuple[Recipe, CaptionSet]":
    """The recipe, with the command's options in place of its `[data]`, and its captions."""
    from vidtell.data import read_captions
    from vidtell.training.recipe import Recipe

    recipe = Recipe.read(recipe_file)
    if options["videos"] or options["features"]:  # either replaces both of the recipe's
        data = recipe.data.model_copy(update={"videos": (), "features": None})
        recipe = recipe.model_copy(update={"data": data})
    recipe = recipe.override(data=options)
    data = recipe.data
    if not data.captions and not data.caption_only:
        raise VidtellError("give --captions, or name them in the recipe's [data]")
    if data.captions or data.videos or data.features:
        require_one_source(data.videos, data.features)
    splits = {str(name): path for name, path in data.splits.items()}
    captions = read_captions(
        [*data.captions, *data.caption_only], data.mapping, splits, data.language
    )
    return recipe, captions
