"""One clip's features."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True)
class Track:
    """One channel's sequence."""

    vectors: NDArray[np.floating]
    """`(steps, width)`, in float16 if that can hold them, else float32."""
    times: NDArray[np.floating]
    """The moment of each step, in seconds; for imported features, its share of the clip, 0 to 1."""


@dataclass(frozen=True)
class ClipFeatures:
    start: float
    end: float
    """In seconds. Both are 0 for imported features, whose times are unknown."""
    tracks: Mapping[str, Track]
    warning: str | None = None
    """What was amiss with the video, if it was readable all the same."""
