"""`vidtell explain`."""

from dataclasses import replace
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
from vidtell.cli.console import note
from vidtell.cli.progress import REPORTER
from vidtell.errors import VideoError, VidtellError
from vidtell.files import atomic_path
from vidtell.output.rows import check_output
from vidtell.output.terminal import printable
from vidtell.results import Description

_FIGURE_SCENES = 6  # about two pages of a paper


def explain(
    video: Annotated[Path, typer.Argument(metavar="VIDEO", readable=False)],
    output: Annotated[
        Path,
        typer.Option(
            "--output", "-o", metavar="FILE", dir_okay=False, help="FILE.html or FILE.png."
        ),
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
    kind = output.suffix.lower()
    if kind not in (".html", ".htm", ".png"):
        raise VidtellError(f"{output}: name a file that ends in .html or .png")
    check_output(output, overwrite, [video])

    from vidtell.captioner import load

    try:
        with (
            load(model, device=device, precision=precision) as captioner,
            REPORTER.meter(1, "Captioning") as update,
        ):
            description = captioner.describe(
                video,
                scenes=True if scenes is None and at is not None else scenes,
                beam=beam,
                style=style,
                progress=lambda done, total: update(done / (total or 1)),
            )
    except VideoError as error:
        note(str(error))
        raise typer.Exit(1) from error
    if description.warning:
        note(f"{video}: {description.warning}")
    if at is not None:
        description = _scene_at(description, at)
    if kind == ".png":
        description = _longest_scenes(description)

    output.parent.mkdir(parents=True, exist_ok=True)
    with atomic_path(output) as temporary:
        if kind == ".png":
            from vidtell.explain.figure import draw

            draw(description, temporary)
        else:
            from vidtell.explain.markup import document

            temporary.write_text(document(description, video.name), encoding="utf-8")
        check_output(output, overwrite)  # a long video leaves time for a file to appear
    for caption in description.captions:
        print(printable(caption.text))


def _scene_at(description: Description, seconds: float) -> Description:
    for caption in description.captions:
        if seconds < caption.end:
            return replace(description, captions=(caption,))
    raise VidtellError(f"--at {seconds:g}: the video ends at {description.captions[-1].end:g} s")


def _longest_scenes(description: Description) -> Description:
    captions = description.captions
    if len(captions) > _FIGURE_SCENES:
        note(
            f"The figure has the {_FIGURE_SCENES} longest of {len(captions)} scenes. "
            "--at picks any one, and HTML has them all."
        )
    longest = sorted(captions, key=lambda caption: caption.start - caption.end)[:_FIGURE_SCENES]
    return replace(description, captions=tuple(sorted(longest, key=lambda c: c.start)))
