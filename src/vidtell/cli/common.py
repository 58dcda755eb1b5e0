"""Options that several commands share."""

from pathlib import Path
from typing import Annotated

import typer

from vidtell.options import MAX_BEAM, Precision, Style

VideoPaths = Annotated[
    list[Path],
    typer.Argument(metavar="PATH...", readable=False, help="Videos, and folders to search."),
]
DeviceOption = Annotated[
    str | None, typer.Option(help="cpu, cuda, cuda:1... The default is CUDA if present.")
]
PrecisionOption = Annotated[
    Precision | None,
    typer.Option(help="The backbones' arithmetic. The default is the fastest on this processor."),
]
ModelOption = Annotated[
    str | None,
    typer.Option(
        metavar="DIR",
        help="A model folder or Hugging Face repository, in place of the shipped one.",
    ),
]
BeamOption = Annotated[
    int | None,
    typer.Option(min=1, max=MAX_BEAM, help="The search's width, if not the model's own."),
]
StyleOption = Annotated[
    Style | None,
    typer.Option(help="detailed, the default, is specific; brief is what most people would say."),
]
CaptionsOption = Annotated[
    list[Path] | None, typer.Option(metavar="FILE...", help="Caption files, in any known format.")
]
VideosOption = Annotated[
    list[Path] | None, typer.Option(metavar="DIR...", help="Folders with the captions' videos.")
]
FeaturesOption = Annotated[
    Path | None, typer.Option(metavar="STORE", help="A feature store, in place of --videos.")
]
OverwriteOption = Annotated[
    bool, typer.Option("--overwrite", help="Replace the output. Any edits are kept in a backup.")
]
