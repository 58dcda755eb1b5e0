"""Progress on standard error."""

from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, TypeVar

from vidtell.cli.console import note
from vidtell.progress import Reporter

if TYPE_CHECKING:
    from rich.progress import Progress

T = TypeVar("T")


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
