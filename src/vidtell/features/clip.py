"""One clip's features."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True)
class Track:
    """One channel's sequence."""

    vectors: NDArray[np.floating]
    """Steps x width."""
    times: NDArray[np.floating]
    """The moment of each step, in seconds."""


@dataclass(frozen=True)
class ClipFeatures:
    start: float
    end: float
    tracks: Mapping[str, Track]
    warning: str | None = None
    """What was amiss with the video, if it was readable all the same."""
