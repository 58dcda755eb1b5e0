"""`vidtell caption`."""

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
    VideoPaths,
)
from vidtell.output import FORMATS


def caption(
    paths: VideoPaths,
    model: ModelOption = None,
    format: Annotated[
        str | None,
        typer.Option(help=f"{', '.join(FORMATS)}. The default follows -o's extension, or is text."),
    ] = None,
    output: Annotated[
        Path | None,
        typer.Option(
            "--output",
            "-o",
            metavar="FILE",
            readable=False,
            help="In place of standard output; a folder, for several videos' subtitles. "
            "The same command again does only what is left.",
        ),
    ] = None,
    overwrite: OverwriteOption = False,
    scenes: Annotated[
        bool | None,
        typer.Option(
            "--scenes/--no-scenes",
            help="A timed caption for each scene. It is the default for subtitles, and for "
            "videos over two minutes.",
            show_default=False,
        ),
    ] = None,
    style: StyleOption = None,
    beam: BeamOption = None,
    device: DeviceOption = None,
    precision: PrecisionOption = None,
) -> None:
    """Describe each video in a sentence, or each of its scenes."""
    from vidtell.library.captioning import caption_files

    results = caption_files(
        paths,
        output or "-",
        model=model,
        format=format,
        overwrite=overwrite,
        scenes=scenes,
        style=style,
        beam=beam,
        device=device,
        precision=precision,
        verbose=True,
    )
    if results.failures:
        raise typer.Exit(1)
