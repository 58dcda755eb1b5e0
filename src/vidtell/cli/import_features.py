"""`vidtell import-features`."""

from pathlib import Path
from typing import Annotated

import typer

from vidtell.cli.extract import StoreOption

_FORMS = "An HDF5, .npz or .npy file, or a folder of them."
_Name = Annotated[
    str | None,
    typer.Option(metavar="BACKBONE", help="What made them: vgg19, c3d, resnet152:caffe..."),
]
_Key = Annotated[
    str | None, typer.Option(help="The array or group to take, where a clip has several.")
]


def import_features(
    appearance: Annotated[Path, typer.Option(metavar="PATH", help=_FORMS)],
    output: StoreOption,
    motion: Annotated[Path | None, typer.Option(metavar="PATH", help=_FORMS)] = None,
    appearance_name: _Name = None,
    motion_name: _Name = None,
    appearance_key: _Key = None,
    motion_key: _Key = None,
    steps: Annotated[
        int | None, typer.Option(min=1, help="Keep at most this many equally spaced steps.")
    ] = None,
) -> None:
    """Fill a feature store from features that were made elsewhere."""
    from vidtell import features

    sources = {"appearance": appearance} | ({"motion": motion} if motion else {})
    names = {"appearance": appearance_name, "motion": motion_name}
    keys = {"appearance": appearance_key, "motion": motion_key}
    summary = features.import_features(
        sources, output, names=names, keys=keys, steps=steps, verbose=True
    )
    if summary.failed:
        raise typer.Exit(1)
