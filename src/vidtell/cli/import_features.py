"""`vidtell import-features`."""

from collections import Counter
from contextlib import ExitStack
from pathlib import Path
from typing import Annotated

import typer

from vidtell.cli.console import note
from vidtell.cli.extract import StoreOption
from vidtell.cli.progress import track
from vidtell.errors import VidtellError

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
    if motion is None and (motion_name or motion_key):
        raise VidtellError("--motion-name and --motion-key need --motion")

    from vidtell.features.array_files import Archive
    from vidtell.features.importing import Feed, import_clips, open_store, pair_clips

    given = {
        "appearance": (appearance, appearance_key, appearance_name),
        "motion": (motion, motion_key, motion_name),
    }
    with ExitStack() as stack:
        feeds = {
            channel: Feed(stack.enter_context(Archive(path, key)), name, steps)
            for channel, (path, key, name) in given.items()
            if path
        }
        clips, faults = pair_clips(feeds)
        faults += [fault for feed in feeds.values() for fault in feed.archive.unreadable]
        for fault in faults:
            note(fault)
        store = stack.enter_context(open_store(output, feeds))
        new: Counter[bool] = Counter()
        for result in track(import_clips(store, feeds, clips), len(clips), "Importing"):
            if isinstance(result, VidtellError):
                note(str(result))
            else:
                new[result] += 1
    failed = len(clips) - new.total()
    note(f"{output}: {new[True]} imported, {new[False]} already there, {failed} failed")
    if failed or faults:
        raise typer.Exit(1)
