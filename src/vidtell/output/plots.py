"""What the plots have in common."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from vidtell.files import atomic_path

if TYPE_CHECKING:
    from matplotlib.axes import Axes

PATHWAY_STYLES = {
    "appearance": ("#0072B2", "o"),
    "motion": ("#D55E00", "s"),
    "correlation": ("#009E73", "^"),
}
"""A colour from Okabe and Ito's colour-blind palette, and a marker so that colour is not all."""


@contextmanager
def figure(path: Path, width: float, height: float, panels: int = 1) -> Iterator["list[Axes]"]:
    """Yield a row of axes, and save them as a PNG. It needs no display."""
    from matplotlib.figure import Figure

    sheet = Figure((width, height), dpi=110, layout="constrained")
    row = [sheet.add_subplot(1, panels, panel + 1) for panel in range(panels)]
    for axes in row:
        axes.spines[["top", "right"]].set_visible(False)
    yield row
    with atomic_path(path) as temporary:
        sheet.savefig(temporary, format="png")
