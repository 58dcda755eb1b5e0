"""One clip's features."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True)
class Track:
    """One channel's sequence."""

    vectors: NDArray[np.floating]
    """Steps x width, in float16 if that can hold them, else float32."""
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


def compact(vectors: NDArray[Any]) -> NDArray[np.floating]:
    """The vectors in float16, unless that would overflow, or flatten values that are all tiny."""
    peak = max(float(vectors.max()), -float(vectors.min()))
    fits = 0.01 <= peak <= float(np.finfo(np.float16).max)
    with np.errstate(over="ignore"):  # what float32 cannot hold becomes infinite
        return np.ascontiguousarray(vectors, np.float16 if fits else np.float32)
