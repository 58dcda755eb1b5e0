"""What each speed benchmark hands to `speed.py`, and the table that it becomes."""

from collections.abc import Iterable
from dataclasses import dataclass


@dataclass(frozen=True)
class Row:
    """One measurement beside its yardstick. Each benchmark has `rows() -> Iterable[Row]`."""

    work: str
    ours: str
    """With its unit, as in `0.81 s`."""
    against: str
    """The yardstick's name and figure, as in `PyAV, every frame: 9.2 s`."""
    result: str
    """As in `11.4 times faster`."""
    target: str = ""


def print_table(rows: Iterable[Row]) -> None:
    """Print Markdown, each row as soon as it is measured."""
    print("| Work | vidtell | Against | Result | Target |\n|---|---|---|---|---|", flush=True)
    for row in rows:
        cells = (row.work, row.ours, row.against, row.result, row.target)
        print(f"| {' | '.join(cells)} |", flush=True)
