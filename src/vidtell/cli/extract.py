"""`vidtell extract`."""

from pathlib import Path
from typing import Annotated

import typer

from vidtell.cli.common import DeviceOption, PrecisionOption, VideoPaths
from vidtell.cli.console import note
from vidtell.cli.progress import REPORTER

StoreOption = Annotated[
    Path,
    typer.Option("--output", "-o", metavar="STORE", file_okay=False, help="The store's folder."),
]
_Steps = Annotated[int | None, typer.Option(min=1, help="Steps in a clip.")]


def extract(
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
    from vidtell.features.choice import FeatureChoice
    from vidtell.features.store import FeatureStore

    options = {
        "appearance": appearance,
        "motion": motion,
        "appearance_steps": appearance_steps,
        "motion_steps": motion_steps,
        "appearance_weights": appearance_weights,
        "motion_weights": motion_weights,
    }
    given = {name: value for name, value in options.items() if value is not None}
    if given or not FeatureStore.exists(output):
        spec = FeatureChoice.check(given, "backbone options").resolve()
    else:
        with FeatureStore(output) as store:
            spec = store.spec

    from vidtell.features.extractor import Extractor, Source
    from vidtell.features.fill import fill_store
    from vidtell.hardware import choose_hardware
    from vidtell.video.discovery import find_videos

    extractor = Extractor(spec, choose_hardware(device, precision))
    videos, missed = find_videos(paths)
    for error in missed:
        note(str(error))
    with FeatureStore.create(output, spec) as store:
        sources = {video.id: Source(video.path) for video in videos}
        failed = fill_store(store, sources, extractor, REPORTER)
    if failed or missed:
        raise typer.Exit(1)
