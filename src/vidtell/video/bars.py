"""Finding black bars: letterbox, pillarbox or both.

Bars are flat, black and centred, and end in a straight edge around something shaped like a
picture. Dark scenes, night skies, fades and titles on black each fail one of those tests.
"""

import numpy as np
from numpy.typing import NDArray

Margins = tuple[float, float]
"""The share of the height that each horizontal bar takes, and of the width each vertical one."""

NO_BARS: Margins = 0.0, 0.0

_BLACK = 24  # of 255; above 16, which is black in a video whose range is labelled wrongly
_WHITE = 224
_LIT = 10  # above the bars' own level, and above their compression noise
_BLUR = 3  # lines over which scaling and compression spread an edge
_SPECKS = 0.002  # the share of a clean bar that may be lit
_THINNEST = 0.02
_SMALLEST_AREA = 0.2  # an upright phone video in a wide frame fills 0.32
_LONGEST_SHAPE = 3.0  # the widest cinema format is 2.76 to 1


def find_bars(luma: NDArray[np.uint8], aspect: float, previous: Margins = NO_BARS) -> Margins:
    """The bars of a `(height, width)` grey picture that is shown `aspect` times as wide as high.

    If it is too dark to show their edges, the `previous` bars stand for as long as they are black.
    """
    corners = luma[[1, 1, -2, -2], [1, -2, 1, -2]]
    if corners.max() > _BLACK:
        return NO_BARS
    light = luma.astype(np.int16) - int(np.median(corners))
    top, left = (
        _margin(rows) or before * (_lit_shares(rows, round(before * len(rows)))[0] <= _SPECKS)
        for rows, before in zip((light, light.T), previous, strict=True)
    )
    height, width = 1 - 2 * top, 1 - 2 * left
    shape = aspect * width / height
    plausible = height * width >= _SMALLEST_AREA and max(shape, 1 / shape) <= _LONGEST_SHAPE
    white = np.mean(luma > _WHITE)
    graphic = white > 15 * (np.mean(luma > _BLACK) - white)  # white on black, with hardly any grey
    return (top, left) if plausible and not graphic else NO_BARS


def _margin(light: NDArray[np.int16]) -> float:
    """The share of the rows in each of the top and bottom bars."""
    rank = int(0.7 * light.shape[1])  # so that part of an edge may be dark
    levels = np.partition(light, rank, axis=1)[:, rank]
    sides = levels, levels[::-1]
    depths = [int(np.argmax(side > _LIT)) for side in sides]
    depth = min(depths)
    if depth <= max(_BLUR, _THINNEST * len(levels)) or 2 * (depth + _BLUR) >= len(levels):
        return 0.0
    sharp = any(side[depth + _BLUR] > max(_LIT, 3 * side[depth - _BLUR]) for side in sides)
    cleaner, other = _lit_shares(light, depth)
    # Where both edges show, they leave no doubt, and one bar may hold subtitles or a logo.
    both_edges = max(depths) - depth <= _BLUR
    if not sharp or cleaner > _SPECKS or other > (0.15 if both_edges else _SPECKS):
        return 0.0
    return ((max(depths) if both_edges else depth) + 1) / len(levels)


def _lit_shares(light: NDArray[np.int16], depth: int) -> list[float]:
    """How much of each of two bars of this depth is not black, the lesser first."""
    rows = max(depth - _BLUR, 1)
    return sorted(float(np.mean(abs(bar) > _LIT)) for bar in (light[:rows], light[-rows:]))
