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
_LIT = 10  # above the bars' own level, and above their compression noise
_BLUR = 3  # lines over which scaling and compression spread an edge
_THINNEST = 0.02
_SMALLEST_AREA = 0.2  # an upright phone video in a wide frame fills 0.32
_LONGEST_SHAPE = 3.0  # the widest cinema format is 2.76 to 1


def find_bars(luma: NDArray[np.uint8], aspect: float) -> Margins:
    """The bars of a `(height, width)` grey picture that is shown `aspect` times as wide as high."""
    corners = luma[[1, 1, -2, -2], [1, -2, 1, -2]]
    if corners.max() > _BLACK:
        return NO_BARS
    light = luma.astype(np.int16) - int(np.median(corners))
    top, left = _margin(light), _margin(light.T)
    height, width = 1 - 2 * top, 1 - 2 * left
    shape = aspect * width / height
    plausible = height * width >= _SMALLEST_AREA and max(shape, 1 / shape) <= _LONGEST_SHAPE
    return (top, left) if plausible else NO_BARS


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
    bars = light[: depth - _BLUR], light[_BLUR - depth :]
    cleaner, other = sorted(np.mean(abs(bar) > _LIT) for bar in bars)
    # Where both edges show, they leave no doubt, and one bar may hold subtitles or a logo.
    both_edges = max(depths) - depth <= _BLUR
    if not sharp or cleaner > 0.002 or other > (0.15 if both_edges else 0.002):
        return 0.0
    return ((max(depths) if both_edges else depth) + 1) / len(levels)
