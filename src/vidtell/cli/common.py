"""Options and habits that several commands share."""

from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, TypeVar

import typer

from vidtell.cli.console import note
from vidtell.errors import VideoError
from vidtell.options import Precision

if TYPE_CHECKING:
    from rich.progress import Progress

    from vidtell.features.extractor import Extractor, Source
    from vidtell.features.store import FeatureStore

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


def fill_store(
    store: "FeatureStore", sources: "Mapping[str, Source]", extractor: "Extractor"
) -> set[str]:
    """Extract what the store lacks, reporting as it goes. Returns the ids that failed."""
    from vidtell.features.fill import plan_fill

    plan = plan_fill(store, sources)
    failed = set(plan.refused)
    for error in plan.refused.values():
        note(str(error))
    for clip, result in track(plan.carry_out(extractor), len(plan.pending), "Extracting"):
        if isinstance(result, VideoError):
            failed.add(clip)
            note(str(result))
        elif result.warning:
            note(f"{sources[clip].path}: {result.warning}")
    there = len(sources) - len(plan.pending) - len(plan.refused)
    new = len(sources) - there - len(failed)
    note(f"{store.folder}: {new} extracted, {there} already there, {len(failed)} failed")
    return failed
