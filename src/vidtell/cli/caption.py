"""`vidtell caption`."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from vidtell.cli.common import (
    BeamOption,
    DeviceOption,
    ModelOption,
    PrecisionOption,
    StyleOption,
    VideoPaths,
)
from vidtell.cli.console import note
from vidtell.cli.progress import REPORTER
from vidtell.errors import VideoError, VidtellError
from vidtell.options import OutputFormat
from vidtell.progress import summarise

if TYPE_CHECKING:
    from vidtell.library.request import Settings
    from vidtell.library.work import Outcome
    from vidtell.workers import Workers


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
            "--output",
            "-o",
            metavar="FILE",
            readable=False,
            help="In place of standard output; a folder, for several videos' subtitles. "
            "The same command again does only what is left.",
        ),
    ] = None,
    overwrite: Annotated[
        bool, typer.Option("--overwrite", help="Replace whatever else the output holds.")
    ] = False,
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
    from vidtell.library.request import SUBTITLES, Settings, format_for
    from vidtell.library.work import describe
    from vidtell.model.location import locate, model_digest
    from vidtell.workers import join

    kind = kind or format_for(output)
    if scenes is None and kind in SUBTITLES:
        scenes = True
    complete = True
    with join(device) as workers:
        folder = locate(model)
        settings = Settings(model_digest(folder), kind, style or "detailed", beam, scenes)
        if workers.broadcast(repr(settings)) != repr(settings):
            raise VidtellError(f"worker {workers.rank} has another model or options than the first")
        work = partial(describe, folder, workers.device, precision, scenes, beam, style)
        if workers.first:
            complete = _deliver(paths, output, overwrite, settings, workers, work)
        else:
            list(workers.share([], work))
    if not complete:
        raise typer.Exit(1)


def _deliver(
    paths: Sequence[Path],
    output: Path | None,
    overwrite: bool,
    settings: "Settings",
    workers: "Workers",
    work: "Callable[..., Iterator[Outcome]]",
) -> bool:
    """Find what is left to do, have it done, and write it. Returns whether nothing failed."""
    from vidtell.library.destinations import open_destination
    from vidtell.library.request import Result
    from vidtell.video.discovery import find_videos

    failed: list[Path] = []

    def fail(error: VideoError) -> None:
        failed.append(error.path)
        note(str(error))

    videos, missed = find_videos(paths)
    for error in missed:
        fail(error)
    if not videos:
        list(workers.share([], work))  # so that the others stop waiting
        return False
    alone = list(paths) == [videos[0].path]
    with (
        open_destination(
            output, videos, settings, alone=alone, overwrite=overwrite, note=note, fail=fail
        ) as destination,
        REPORTER.meter(len(pending := destination.pending), "Captioning") as reach,
    ):
        there = len(videos) - len(pending) - (len(failed) - len(missed))
        made = done = 0
        work = partial(work, progress=lambda part, whole: reach(done + part / (whole or 1)))
        for index, (result, remark) in workers.share([str(video.path) for video in pending], work):
            video = pending[index]
            destination.put(video, result and Result.parse(*result).of(video))
            if not result:
                fail(VideoError(video.path, str(remark)))
            elif remark:
                note(f"{video.path}: {remark}")
            made += bool(result)
            done += 1
            reach(done)
    if there or (not alone and (output or failed)):
        summarise(REPORTER, f"Videos: {made} captioned", there, failed)
    return not failed
