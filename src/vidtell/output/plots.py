"""What the plots have in common."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import cycle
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
SPARE_STYLES = [(("#CC79A7", "#E69F00", "#56B4E9")[n % 3], "v*<>"[n % 4]) for n in range(12)]


def pathway_styles(names: Iterable[str]) -> dict[str, tuple[str, str]]:
    """A colour and a marker for each pathway or channel. Those not known take the spare ones."""
    spare = cycle(SPARE_STYLES)
    return {name: PATHWAY_STYLES.get(name) or next(spare) for name in dict.fromkeys(names)}


@contextmanager
def figure(path: Path, width: float, height: float, panels: int = 1) -> Iterator["list[Axes]"]:
    """Yield a row of axes, and save them as a PNG. It needs no display."""
    from matplotlib.figure import Figure

    canvas = Figure((width, height), dpi=110, layout="constrained")
    row = [canvas.add_subplot(1, panels, panel + 1) for panel in range(panels)]
    for axes in row:
        axes.spines[["top", "right"]].set_visible(False)
    yield row
    with atomic_path(path) as temporary:
        canvas.savefig(temporary, format="png")
