"""Writing a video's explanation to a file."""

from dataclasses import replace
from pathlib import Path

from vidtell.errors import VidtellError
from vidtell.files import check_output, write_output
from vidtell.options import AnyPath, Precision, Style
from vidtell.progress import reporter
from vidtell.results import Description

_FIGURE_SCENES = 6  # about two pages of a paper


def explain_file(
    video: AnyPath,
    output: AnyPath,
    *,
    model: str | Path | None = None,
    overwrite: bool = False,
    scenes: bool | None = None,
    at: float | None = None,
    style: Style | None = None,
    beam: int | None = None,
    device: str | None = None,
    precision: Precision | None = None,
    verbose: bool = False,
) -> Description:
    """Write a web page (.html) or a figure (.png), and return the captions that it shows."""
    video, output, report = Path(video), Path(output), reporter(verbose)
    check_output(output, overwrite, [video])
    if output.suffix.lower() not in (".html", ".htm", ".png"):
        raise VidtellError(f"{output}: name a file that ends in .html or .png")

    from vidtell.captioner import load

    captioner = load(model, device=device, precision=precision)
    with captioner, report.meter(1, "Captioning") as update:
        description = captioner.describe(
            video,
            scenes=True if scenes is None and at is not None else scenes,
            beam=beam,
            style=style,
            progress=lambda part, whole: update(part / (whole or 1)),
        )
    if description.warning:
        report.note(f"{video}: {description.warning}")
    shown = list(description.captions)
    if at is not None and not (shown := [caption for caption in shown if at < caption.end][:1]):
        raise VidtellError(f"--at {at:g}: the video ends at {description.captions[-1].end:g} s")

    if output.suffix.lower() == ".png":
        from vidtell.explain.figure import draw

        if len(shown) > _FIGURE_SCENES:
            report.note(
                f"The figure has the {_FIGURE_SCENES} longest of {len(shown)} scenes. "
                "--at picks any one, and HTML has them all."
            )
        longest = sorted(shown, key=lambda caption: caption.start - caption.end)[:_FIGURE_SCENES]
        description = replace(description, captions=tuple(sorted(longest, key=lambda c: c.start)))
        content = draw(description)
    else:
        from vidtell.explain.markup import document

        description = replace(description, captions=tuple(shown))
        content = document(description, video.name).encode()
    check_output(output, overwrite, [video])  # a long video leaves time for a file to appear
    write_output(output, content, report.note)
    return description
