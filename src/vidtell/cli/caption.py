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
    VideoPaths,
)
from vidtell.cli.console import note
from vidtell.cli.progress import track
from vidtell.errors import VideoError
from vidtell.options import OutputFormat


def caption(
    paths: VideoPaths,
    model: ModelOption = None,
    kind: Annotated[
        OutputFormat | None,
        typer.Option("--format", help="The default follows the output's extension, or is text."),
    ] = None,
    output: Annotated[
        Path | None,
        typer.Option(
            "--output", "-o", metavar="FILE", dir_okay=False, help="In place of standard output."
        ),
    ] = None,
    overwrite: OverwriteOption = False,
    beam: BeamOption = None,
    device: DeviceOption = None,
    precision: PrecisionOption = None,
) -> None:
    """Describe each video in a sentence."""
    from vidtell.output.rows import Row, check_output, format_of, row_writer
    from vidtell.video.discovery import find_videos

    check_output(output, overwrite)
    videos, failures = find_videos(paths)
    for error in failures:
        note(str(error))
    if not videos:
        raise typer.Exit(1)

    from vidtell.captioner import load

    results = load(model, device=device, precision=precision).caption_many(
        [video.path for video in videos], beam=beam
    )
    alone = paths == [videos[0].path]
    with row_writer(output, kind or format_of(output, "text"), named=not alone) as write:
        for video, result in track(zip(videos, results, strict=True), len(videos), "Captioning"):
            if isinstance(result, VideoError):
                failures.append(result)
                note(str(result))
                continue
            if result.warning:
                note(f"{video.path}: {result.warning}")
            write(Row.of(str(video.path), video.id, result))
    if failures:
        raise typer.Exit(1)
