"""`vidtell extract`."""

from pathlib import Path
from typing import Annotated

import typer

from vidtell.cli.common import DeviceOption, PrecisionOption, VideoPaths

StoreOption = Annotated[
    Path,
    typer.Option("--output", "-o", metavar="STORE", file_okay=False, help="The store's folder."),
]
_Steps = Annotated[int | None, typer.Option(min=1, help="Steps in a clip.")]


def extract(
    context: typer.Context,
    paths: VideoPaths,
    output: StoreOption,
    appearance: Annotated[
        str | None,
        typer.Option(
            metavar="BACKBONE",
            help="siglip (the default), vgg19, googlenet, or the Hugging Face repository or "
            "folder of a transformers or timm image model.",
        ),
    ] = None,
    motion: Annotated[
        str | None, typer.Option(metavar="BACKBONE", help="xclip (the default), c3d or none.")
    ] = None,
    appearance_steps: _Steps = None,
    motion_steps: _Steps = None,
    appearance_weights: Annotated[
        Path | None,
        typer.Option(help="A state dict for vgg19 or googlenet, in place of the download."),
    ] = None,
    motion_weights: Annotated[
        Path | None, typer.Option(help="The Sports-1M state dict that c3d needs.")
    ] = None,
    device: DeviceOption = None,
    precision: PrecisionOption = None,
) -> None:
    """Fill a feature store from videos, skipping those that it already has.

    With no backbone options, a store that exists goes on as it began.
    """
    from vidtell import features

    if features.extract(**context.params, verbose=True).failed:
        raise typer.Exit(1)
