"""Progress on standard error."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from time import monotonic
from typing import TYPE_CHECKING, TypeVar

from vidtell.cli.console import note
from vidtell.progress import Reporter

if TYPE_CHECKING:
    from rich.progress import Progress, ProgressColumn

T = TypeVar("T")

_LOG_SECONDS = 30


def progress_bar(*columns: "str | ProgressColumn") -> "Progress":
    """A bar on standard error, drawn only on a terminal. By default it shows the time left."""
    from rich.console import Console
    from rich.progress import Progress

    console = Console(stderr=True)
    return Progress(
        *columns,
        console=console,
        transient=True,
        disable=not console.is_terminal,
        redirect_stdout=Console().is_terminal,  # piped results must not move to the bar's stream
        refresh_per_second=2,
    )


@contextmanager
def meter(total: int, doing: str) -> Iterator[Callable[[float], None]]:
    """Yield a function that is told how many items are done, which may include part of one.

    A terminal gets a bar, and a log gets a line every half minute.
    """
    from rich.progress import BarColumn

    bar = progress_bar(doing, BarColumn(), "{task.description}")
    task = bar.add_task(f"0 of {total:,}", total=total)
    said = monotonic()
    first: tuple[float, float] | None = None

    def reach(done: float) -> None:
        nonlocal said, first
        now = monotonic()
        first = first or (done, now)  # the time until then went mostly on loading
        rate = (done - first[0]) / (now - first[1]) if now > first[1] else 0
        if not bar.disable:
            bar.update(task, completed=done, description=pace(done, total, rate))
        elif now - said > _LOG_SECONDS:
            said = now
            note(f"{doing}: {pace(done, total, rate)}")

    with bar:
        yield reach


def track(items: Iterable[T], total: int, doing: str) -> Iterator[T]:
    """Yield the items under a meter."""
    with meter(total, doing) as reach:
        for done, item in enumerate(items, 1):
            yield item
            reach(done)


def pace(done: float, total: int, rate: float) -> str:
    """``120 of 4,000, 54.0 a minute, about 1 h 12 min left``."""
    count = f"{int(done):,} of {total:,}"
    if rate <= 0:
        return count
    periods = (("a second", 1), ("a minute", 60), ("an hour", 3600))
    period, length = next((pair for pair in periods if rate * pair[1] >= 1), periods[-1])
    left = (total - done) / rate
    hours, minutes = divmod(round(left / 60), 60)
    time = (
        f"{hours} h {minutes} min" if hours else f"{minutes} min" if left > 90 else f"{left:.0f} s"
    )
    return f"{count}, {rate * length:,.1f} {period}, about {time} left"


REPORTER = Reporter(note, track)
