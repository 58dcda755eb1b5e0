"""A worker's part: from paths to results that can be sent as JSON."""

from collections.abc import Callable, Iterator
from pathlib import Path

from vidtell.errors import VideoError
from vidtell.library.request import Result
from vidtell.options import Precision, Style
from vidtell.output.rows import Row

Outcome = tuple[Result | None, str | None]
"""A video's unlabelled result and any warning, or None and the cause."""


def describe(
    model: Path,
    device: str | None,
    precision: Precision | None,
    scenes: bool | None,
    beam: int | None,
    style: Style | None,
    videos: Iterator[str],
    progress: Callable[[float, float], None] | None = None,
) -> Iterator[Outcome]:
    from vidtell.captioner import load  # only now, as a finished output needs no torch

    with load(model, device=device, precision=precision) as captioner:
        for told in captioner.describe_many(
            videos, scenes=scenes, beam=beam, style=style, progress=progress
        ):
            if isinstance(told, VideoError):
                yield None, told.cause
            else:
                rows = tuple(Row.of("", "", caption) for caption in told.captions)
                yield Result(rows, told.split), told.warning
