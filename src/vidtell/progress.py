"""Notes and progress on standard error."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from time import monotonic
from typing import TypeVar

from vidtell import terminal, workers

T = TypeVar("T")

_LOG_SECONDS = 30
_RATE_SECONDS = 1800  # the rate's window, which must span several slow items


@dataclass(frozen=True)
class Reporter:
    """Long work reports through this. It prints nothing unless it is `verbose`."""

    verbose: bool

    def note(self, text: str) -> None:
        if self.verbose:
            terminal.note(text)

    def track(self, items: Iterable[T], total: int, doing: str) -> Iterator[T]:
        """Yield the items, and show how many are done."""
        with self.meter(total, doing) as update:
            for done, item in enumerate(items, 1):
                yield item
                update(done)

    @contextmanager
    def meter(self, total: int, doing: str) -> Iterator[Callable[[float], None]]:
        """Yield a function to call with the number of items done, which may be fractional.

        A terminal gets a bar, and a log gets a line every half minute.
        """
        if not self.verbose:
            yield lambda done: None
            return
        from rich import console, progress

        stderr, time_left = console.Console(stderr=True), progress.TimeRemainingColumn()
        bar = progress.Progress(
            doing,
            progress.BarColumn(),
            progress.MofNCompleteColumn(),
            "{task.fields[rate]}",
            time_left,
            console=stderr,
            transient=True,
            disable=not stderr.is_terminal,
            redirect_stdout=console.Console().is_terminal,  # piped results stay in the pipe
            refresh_per_second=2,
            speed_estimate_period=_RATE_SECONDS,
            get_time=monotonic,
        )
        bar.add_task(doing, total=total, rate="")
        (task,), shown = bar.tasks, monotonic()

        def update(done: float) -> None:
            nonlocal shown
            bar.update(task.id, completed=done)
            if done >= total or monotonic() - shown < (_LOG_SECONDS if bar.disable else 0.5):
                return
            shown, rate = monotonic(), progress.TaskProgressColumn.render_speed(task.speed)
            bar.update(task.id, rate=rate)
            if bar.disable:
                pace = f", {rate}, {time_left.render(task)} left" if task.speed else ""
                self.note(f"{doing}: {int(done):,} of {total:,}{pace}")

        with bar:
            yield update


SILENT = Reporter(verbose=False)


def reporter(verbose: bool) -> Reporter:
    """The reporter for a `verbose` argument. Inside `workers.join`, only the first one prints."""
    return Reporter(verbose and workers.current().first)


def summarise(report: Reporter, done: str, there: int, failed: Sequence[Path]) -> None:
    """The closing count, and the files that failed, whose causes may have scrolled away."""
    report.note(f"{done}, {there} already there, {len(failed)} failed{':' if failed else ''}")
    for path in dict.fromkeys(failed):
        report.note(f"  {path}")
