"""What each speed benchmark hands to `speed.py`, and the table that it becomes."""

from collections.abc import Callable, Iterable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from multiprocessing import get_context
from typing import TypeVar

T = TypeVar("T")


@dataclass(frozen=True)
class Row:
    """One measurement beside its baseline. Each benchmark has `rows`, which yields them."""

    work: str
    ours: str
    """With its unit, as in `0.81 s`."""
    against: str
    """The baseline's name and figure, as in `PyAV, every frame: 9.2 s`."""
    result: str
    """As in `11.4 times faster`."""


def print_table(rows: Iterable[Row]) -> None:
    """Print Markdown, each row as soon as it is measured."""
    print("| Work | vidtell | Against | Result |\n|---|---|---|---|", flush=True)
    for row in rows:
        cells = (row.work, row.ours, row.against, row.result)
        print(f"| {' | '.join(cells)} |", flush=True)


def apart(function: Callable[..., T], *arguments: object) -> T:
    """Call it in a new process, which shares no memory, threads or settings with other runs."""
    with ProcessPoolExecutor(1, get_context("spawn")) as process:
        return process.submit(function, *arguments).result()
