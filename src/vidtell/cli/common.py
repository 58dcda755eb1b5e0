"""Options and habits that several commands share."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, TypeVar

import typer

from vidtell.cli.console import note
from vidtell.errors import VidtellError
from vidtell.options import MAX_BEAM, Precision, Style
from vidtell.progress import Reporter

if TYPE_CHECKING:
    from rich.progress import Progress


T = TypeVar("T")

VideoPaths = Annotated[
    list[Path],
    typer.Argument(metavar="PATH...", readable=False, help="Videos, and folders to search."),
]
DeviceOption = Annotated[
    str | None, typer.Option(help="cpu, cuda, cuda:1... The default is CUDA if present.")
]
PrecisionOption = Annotated[
    Precision | None,
    typer.Option(help="The backbones' arithmetic. The default is the fastest on this processor."),
]
ModelOption = Annotated[
    str | None,
    typer.Option(
        metavar="DIR",
        help="A model folder or Hugging Face repository, in place of the shipped one.",
    ),
]
BeamOption = Annotated[
    int | None,
    typer.Option(min=1, max=MAX_BEAM, help="The search's width, if not the model's own."),
]
StyleOption = Annotated[
    Style | None,
    typer.Option(help="detailed, the default, is specific; brief is what most people would say."),
]
CaptionsOption = Annotated[
    list[Path] | None, typer.Option(metavar="FILE...", help="Caption files, in any known format.")
]
VideosOption = Annotated[
    list[Path] | None, typer.Option(metavar="DIR...", help="Folders with the captions' videos.")
]
FeaturesOption = Annotated[
    Path | None, typer.Option(metavar="STORE", help="A feature store, in place of --videos.")
]
OverwriteOption = Annotated[
    bool, typer.Option("--overwrite", help="Replace the output file if it exists.")
]


def require_one_source(videos: object, features: object) -> None:
    if bool(videos) == bool(features):
        raise VidtellError("give either --videos or --features")


def progress_bar() -> "Progress":
    """A bar with the time left on standard error, drawn only on a terminal."""
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress

    console = Console(stderr=True)
    return Progress(
        *Progress.get_default_columns(),
        MofNCompleteColumn(),
        console=console,
        transient=True,
        disable=not console.is_terminal,
        redirect_stdout=Console().is_terminal,  # piped results must not move to the bar's stream
        refresh_per_second=2,
    )


def track(items: Iterable[T], total: int, doing: str) -> Iterator[T]:
    """Yield the items under a progress bar; in a log, say how far it is every half minute."""
    from time import monotonic

    with progress_bar() as bar:
        task = bar.add_task(doing, total=total)
        started = said = monotonic()
        for done, item in enumerate(items, 1):
            yield item
            bar.advance(task)
            if bar.disable and monotonic() - said > 30:
                said = monotonic()
                left = (said - started) / done * (total - done) / 60
                note(f"{doing}: {done} of {total}, about {left:.0f} min left")


REPORTER = Reporter(note, track)
