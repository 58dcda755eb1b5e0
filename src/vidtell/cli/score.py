"""`vidtell score`, and the options that `vidtell evaluate` shares with it."""

from pathlib import Path
from typing import Annotated

import typer

from vidtell.terminal import note

SplitOption = Annotated[
    str | None, typer.Option("--split", metavar="NAME", help="Score only this split's clips.")
]
ClipsOption = Annotated[
    Path | None,
    typer.Option("--clips", metavar="LIST", help="Score exactly the clips that this file lists."),
]
MappingOption = Annotated[
    Path | None,
    typer.Option("--mapping", metavar="FILE", help="A file that pairs two ids for each clip."),
]
LanguageOption = Annotated[
    str | None,
    typer.Option(
        "--language", metavar="NAME", help="For files that have several. The default is English."
    ),
]
AgainstOption = Annotated[
    Path | None,
    typer.Option(
        "--against", metavar="FILE", help="Another system's predictions, for a paired test."
    ),
]
PerClipOption = Annotated[
    bool, typer.Option("--per-clip", help="Also list each clip's scores, worst first.")
]
IdentifiedOption = Annotated[
    bool,
    typer.Option(
        "--identified",
        help="Also report how many captions lead back to their own clip. Loads a 90 MB model.",
    ),
]
JsonOption = Annotated[bool, typer.Option("--json", help="Print one JSON object, not a table.")]


def score(
    predictions: Annotated[
        Path, typer.Argument(metavar="PREDICTIONS", help="A file with one caption for each clip.")
    ],
    references: Annotated[
        list[Path], typer.Option(metavar="FILE...", help="Files of reference captions.")
    ],
    split: SplitOption = None,
    clips: ClipsOption = None,
    mapping: MappingOption = None,
    language: LanguageOption = None,
    against: AgainstOption = None,
    per_clip: PerClipOption = False,
    identified: IdentifiedOption = False,
    as_json: JsonOption = False,
) -> None:
    """Score captions with BLEU, METEOR, ROUGE-L and CIDEr-D, as the COCO scorer does."""
    from vidtell.data import read_captions, read_ids, read_predictions
    from vidtell.experiments.scoring import score_predictions

    report = score_predictions(
        read_predictions(predictions, mapping),
        read_captions(references, mapping, language=language),
        split=split,
        ids=read_ids(clips) if clips else None,
        against=read_predictions(against, mapping) if against else None,
        per_clip=per_clip,
        identified=identified,
        note=note,
    )
    print(report.json() if as_json else report.text())
