"""`vidtell explain`."""

from pathlib import Path
from typing import Annotated

import typer

from vidtell.cli.common import (
    BeamOption,
    DeviceOption,
    ModelOption,
    OverwriteOption,
    PrecisionOption,
    StyleOption,
)
from vidtell.errors import VideoError
from vidtell.library.explaining import explain_file
from vidtell.terminal import note, printable


def explain(
    video: Annotated[Path, typer.Argument(metavar="VIDEO", readable=False)],
    output: Annotated[
        Path, typer.Option("--output", "-o", metavar="FILE", help="FILE.html or FILE.png.")
    ],
    model: ModelOption = None,
    scenes: Annotated[
        bool | None,
        typer.Option(
            help="Go by scene. It is the default for videos over two minutes.", show_default=False
        ),
    ] = None,
    at: Annotated[
        float | None,
        typer.Option(min=0, metavar="SECONDS", help="Show only the scene at this time."),
    ] = None,
    style: StyleOption = None,
    beam: BeamOption = None,
    overwrite: OverwriteOption = False,
    device: DeviceOption = None,
    precision: PrecisionOption = None,
) -> None:
    """Show why each word of a video's caption was chosen, as a web page or a figure."""
    try:
        description = explain_file(
            video,
            output,
            model=model,
            overwrite=overwrite,
            scenes=scenes,
            at=at,
            style=style,
            beam=beam,
            device=device,
            precision=precision,
            verbose=True,
        )
    except VideoError as error:
        note(str(error))
        raise typer.Exit(1) from error
    for caption in description.captions:
        print(printable(caption.text))
