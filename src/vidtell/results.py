"""What captioning returns."""

from collections.abc import Mapping
from dataclasses import dataclass


@dataclass(frozen=True)
class Word:
    text: str
    probability: float
    pathways: Mapping[str, float]
    """The gate's selection of each pathway, which sums to one. Empty for a static fusion."""
    attention: Mapping[str, tuple[float, ...]]
    """For each channel, the weight on each of the moments in `Caption.times`."""


@dataclass(frozen=True)
class Caption:
    text: str
    words: tuple[Word, ...]
    confidence: float
    """The geometric mean of the words' probabilities, the ending's included."""
    start: float
    end: float
    times: Mapping[str, tuple[float, ...]]
    """For each channel, the moments that it saw, in seconds."""
    warning: str | None = None
    """What was amiss with the video, if it was readable all the same."""

    def __str__(self) -> str:
        return self.text
