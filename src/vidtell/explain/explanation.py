"""What there is to show about a caption, whichever way it is drawn."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from statistics import fmean

from PIL.Image import Image

from vidtell.explain.stills import stills
from vidtell.output.plots import PATHWAY_STYLES, SPARE_STYLES, pathway_styles
from vidtell.results import Caption, Word
from vidtell.text.vocabulary import to_sentence

_PLAIN_STRIP = 8  # frames to show for a model that attends to none
_GLYPHS = dict(zip("os^v*<>", "●■▲▼★◀▶", strict=True))
_STYLES = [*PATHWAY_STYLES.values(), *SPARE_STYLES]
LEGEND = [(colour, _GLYPHS[marker]) for colour, marker in _STYLES]
"""The pathways' colours, each with the shape that says the same without colour."""
NEUTRAL = "#767676"


@dataclass(frozen=True)
class Attribution:
    """One word's probability, pathways and attention, or the mean over a caption's words."""

    text: str
    gap: str
    """What stands before it in the sentence."""
    probability: float
    pathways: Mapping[str, float]
    attention: Mapping[str, Mapping[float, float]]
    """For each channel, the weight on each moment that it saw."""

    @property
    def pathway(self) -> str | None:
        """The one that the gate selected most; none for a static fusion."""
        return max(self.pathways, key=self.pathways.__getitem__, default=None)

    def focus(self, moment: float) -> float:
        """From 0 to 1: the moment's weight against the top one, in the channel that was selected.

        Every channel counts for a word that selected none of them alone.
        """
        own = self.attention.get(self.pathway or "")
        channels = [own] if own else self.attention.values()
        return max((c.get(moment, 0) / max(c.values()) for c in channels), default=1)


@dataclass(frozen=True)
class Explanation:
    caption: Caption
    moments: tuple[float, ...]
    """The film strip's times: every moment that any channel saw."""
    pictures: Sequence[Image]
    """One for each moment, or none if the video is not at hand."""

    @cached_property
    def legend(self) -> dict[str, int]:
        """Each pathway's and channel's index in `LEGEND`."""
        styles = pathway_styles([*self.overall.pathways, *self.caption.times])
        return {name: _STYLES.index(style) for name, style in styles.items()}

    @property
    def words(self) -> list[Attribution]:
        words: list[Attribution] = []
        for word in self.caption.words:
            if words:
                text, gap = word.text, " " * (" " in to_sentence([words[-1].text, word.text]))
            else:
                capital = word.text[:1].title() + word.text[1:]
                text, gap = capital if self.caption.text.startswith(capital) else word.text, ""
            words.append(self._mean(text, gap, word.probability, [word]))
        return words

    @property
    def stop(self) -> str:
        """What follows the last word."""
        return self.caption.text.removeprefix("".join(word.gap + word.text for word in self.words))

    @property
    def overall(self) -> Attribution:
        return self._mean(self.caption.text, "", self.caption.confidence, self.caption.words)

    @property
    def top(self) -> float:
        """The largest attention weight, so that all words' bars can share one scale."""
        words = self.caption.words
        return max((max(weights) for w in words for weights in w.attention.values()), default=1)

    @property
    def span(self) -> str:
        return f"{self.time(self.caption.start)} – {self.time(self.caption.end)}"

    def time(self, seconds: float) -> str:
        """As a player shows it, with enough decimals to tell the strip's frames apart."""
        digits = 2 if self.caption.end - self.caption.start < 1 else 1
        minutes, rest = divmod(round(seconds, digits), 60)
        hours, minutes = divmod(int(minutes), 60)
        return (
            f"{hours}:{minutes:02}" if hours else f"{minutes}"
        ) + f":{rest:0{digits + 3}.{digits}f}"

    def _mean(self, text: str, gap: str, probability: float, words: Sequence[Word]) -> Attribution:
        if not words:
            return Attribution(text, gap, probability, {}, {})
        pathways = {name: fmean(w.pathways[name] for w in words) for name in words[0].pathways}
        attention = {
            name: {time: fmean(w.attention[name][i] for w in words) for i, time in enumerate(times)}
            for name, times in self.caption.times.items()
        }
        return Attribution(text, gap, probability, pathways, attention)


def explain(captions: Sequence[Caption], side: int) -> Iterator[Explanation]:
    """Join one video's captions to their frames, whose longer side has `side` pixels."""
    strips = [_moments(caption) for caption in captions]
    video = captions[0].video
    pictures = stills(video, [t for strip in strips for t in strip], side) if video else iter(())
    for caption, moments in zip(captions, strips, strict=True):
        found = list(islice(pictures, len(moments)))
        yield Explanation(caption, moments, found if len(found) == len(moments) else ())
    next(pictures, None)  # a reader that is read to its end is kept for the next video


def _moments(caption: Caption) -> tuple[float, ...]:
    seen = {time for times in caption.times.values() for time in times}
    step = (caption.end - caption.start) / _PLAIN_STRIP
    return tuple(sorted(seen or {caption.start + (i + 0.5) * step for i in range(_PLAIN_STRIP)}))
