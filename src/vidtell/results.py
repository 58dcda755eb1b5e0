"""What captioning returns."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path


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
    """From 0 to 1. For the default model, the chance that the caption is right."""
    start: float
    end: float
    times: Mapping[str, tuple[float, ...]]
    """For each channel, the moments that it saw, in seconds."""
    warning: str | None = None
    """What was amiss with the video, if it was readable all the same."""
    video: Path | None = None
    """The file, if the caption was made from one."""

    def __str__(self) -> str:
        return self.text

    def _repr_html_(self) -> str:
        return Description((self,), split=False)._repr_html_()


@dataclass(frozen=True)
class Description:
    """A video's timed captions: one for each scene if it was split, or else one in all."""

    captions: tuple[Caption, ...]
    split: bool

    @property
    def warning(self) -> str | None:
        """What was amiss with the video, if it was readable all the same."""
        return next((caption.warning for caption in self.captions if caption.warning), None)

    def _repr_html_(self) -> str:
        return _html_renderers[-1](self)


_html_renderers: list[Callable[[Description], str]] = []
register_html_renderer = _html_renderers.append
"""Sets how notebooks show results. The package's root registers the explanation."""
