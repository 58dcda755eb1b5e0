"""`vidtell extract`."""

from collections.abc import Mapping
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from vidtell.cli.common import DeviceOption, PrecisionOption, VideoPaths
from vidtell.cli.console import note
from vidtell.cli.progress import REPORTER
from vidtell.options import Precision

if TYPE_CHECKING:
    from vidtell.workers import Workers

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
    from vidtell.workers import join

    options = {
        "appearance": appearance,
        "motion": motion,
        "appearance_steps": appearance_steps,
        "motion_steps": motion_steps,
        "appearance_weights": appearance_weights,
        "motion_weights": motion_weights,
    }
    given = {name: value for name, value in options.items() if value is not None}
    with join(device) as workers:
        complete = _fill(paths, output, given, workers, precision)
    if not complete:
        raise typer.Exit(1)


def _fill(
    paths: list[Path],
    folder: Path,
    choices: Mapping[str, object],
    workers: "Workers",
    precision: Precision | None,
) -> bool:
    from pydantic import TypeAdapter

    from vidtell.backbones.choice import FeatureChoice
    from vidtell.backbones.spec import Channel, FeatureSpec
    from vidtell.features.store import FeatureStore

    spec: FeatureSpec = {}
    if choices or (workers.first and not FeatureStore.exists(folder)):
        spec = FeatureChoice.check(choices, "backbone options").resolve()
    elif workers.first:
        with FeatureStore(folder) as store:
            spec = store.spec
    stated = workers.broadcast({name: one.model_dump(mode="json") for name, one in spec.items()})
    spec = TypeAdapter(dict[str, Channel]).validate_python(stated)

    from vidtell.features.extractor import Extractor, Source
    from vidtell.features.fill import fill_store, help_fill
    from vidtell.hardware import choose_hardware
    from vidtell.video.discovery import find_videos

    with closing(Extractor(spec, choose_hardware(workers.device, precision))) as extractor:
        if not workers.first:
            help_fill(extractor)
            return True
        videos, missed = find_videos(paths)
        for error in missed:
            note(str(error))
        with FeatureStore.create(folder, spec) as store:
            sources = {video.id: Source(video.path) for video in videos}
            return not fill_store(store, sources, extractor, REPORTER) and not missed
