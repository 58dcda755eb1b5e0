"""`vidtell compare`."""

from pathlib import Path
from typing import Annotated

import typer

from vidtell.cli.common import (
    CaptionsOption,
    DeviceOption,
    FeaturesOption,
    PrecisionOption,
    VideosOption,
)
from vidtell.cli.console import note
from vidtell.cli.progress import REPORTER
from vidtell.cli.score import ClipsOption, LanguageOption, MappingOption
from vidtell.cli.train import ValidationOption, read_inputs
from vidtell.errors import VidtellError


def compare(
    recipe_file: Annotated[
        Path, typer.Argument(metavar="RECIPE.toml", help="A recipe that all the systems share.")
    ],
    output: Annotated[
        Path,
        typer.Option(
            "--output", "-o", metavar="DIR", file_okay=False, help="For the runs and the table."
        ),
    ],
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
    from vidtell.data import read_ids
    from vidtell.messages import listed

    recipe, captioned = read_inputs(
        recipe_file,
        captions=captions,
        videos=videos,
        features=features,
        validation=validation,
        mapping=mapping,
        language=language,
    )
    for line in captioned.notes:
        note(line)
    if listing := clips or recipe.compare.clips:
        chosen = captioned.select(ids=read_ids(listing)).clips
    else:
        chosen = captioned.select(recipe.compare.split).clips

    from vidtell.experiments.comparison import run_systems, tabulate
    from vidtell.experiments.table import markdown, write_comparison
    from vidtell.hardware import choose_hardware
    from vidtell.training.corpus import open_corpus
    from vidtell.training.run import claim
    from vidtell.training.survey import survey

    hardware = choose_hardware(device, precision)
    with (
        claim(output),
        open_corpus(recipe, captioned, output, hardware, REPORTER, list(chosen.values())) as corpus,
    ):
        if leaked := [clip for clip in chosen if clip in corpus.train]:
            raise VidtellError(f"clips to report on are also trained on: {listed(leaked)}")
        references = {id_: clip.captions for id_, clip in chosen.items() if id_ in corpus.features}
        splits = {chosen[clip].split for clip in references}
        whole = sum(clip.split in splits for clip in captioned.clips.values())
        if len(references) < 2:
            raise VidtellError(
                f"{len(references)} of the {len(chosen):,} clips to report on have features, "
                "and CIDEr needs at least two"
            )
        survey(corpus.features, list(references))
        kind = " ".join(sorted(split for split in splits if split))
        scope = f"Scored on {len(references):,} of {whole:,} {kind} clips".replace("  ", " ")
        results = run_systems(recipe, corpus, references, output, hardware, REPORTER)
        for line in dict.fromkeys(n for runs in results.values() for s in runs for n in s.notes):
            note(line)
        table = tabulate(results, recipe.compare.published)
        write_comparison(table, scope, output)
    print(markdown(table, scope), end="")
    if corpus.failures:
        raise typer.Exit(1)
