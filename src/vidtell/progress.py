"""How long work tells its caller what is going on."""

from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import NamedTuple, Protocol, TypeVar

T = TypeVar("T")


class Track(Protocol):
    def __call__(self, items: Iterable[T], total: int, doing: str) -> Iterable[T]: ...


class Reporter(NamedTuple):
    note: Callable[[str], None]
    track: Track
    """Yields the items that it is given, and shows how far it has got."""


SILENT = Reporter(lambda text: None, lambda items, total, doing: items)
"""For every worker but the first, so that nothing is said twice."""


def summarise(report: Reporter, done: str, there: int, failed: Sequence[Path]) -> None:
    """The closing count, and the files that failed, whose causes may have scrolled away."""
    report.note(f"{done}, {there} already there, {len(failed)} failed{':' if failed else ''}")
    for path in dict.fromkeys(failed):
        report.note(f"  {path}")
