"""`vidtell extract`."""

from pathlib import Path
from typing import Annotated

import typer

from vidtell.cli.common import DeviceOption, PrecisionOption, VideoPaths, fill_store
from vidtell.cli.console import note


def extract(
    paths: VideoPaths,
    output: Annotated[
        Path,
        typer.Option(
            "--output", "-o", metavar="STORE", file_okay=False, help="The store's folder."
        ),
    ],
    device: DeviceOption = None,
    precision: PrecisionOption = None,
) -> None:
    """Fill a feature store from videos, skipping those that it already has."""
    from vidtell.features.extractor import Extractor, Source
    from vidtell.features.spec import DEFAULT_FEATURES
    from vidtell.features.store import FeatureStore
    from vidtell.hardware import choose_hardware
    from vidtell.video.discovery import find_videos

    extractor = Extractor(DEFAULT_FEATURES, choose_hardware(device, precision))
    videos, missed = find_videos(paths)
    for error in missed:
        note(str(error))
    with FeatureStore.create(output, extractor.spec) as store:
        failed = fill_store(store, {video.id: Source(video.path) for video in videos}, extractor)
    if failed or missed:
        raise typer.Exit(1)
