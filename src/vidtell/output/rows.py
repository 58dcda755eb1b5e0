"""Output rows, and what a format that writes them is made of."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import NamedTuple, Self

from vidtell.results import Caption, Description


class Row(NamedTuple):
    video: str
    id: str
    start: float
    end: float
    caption: str
    confidence: float

    @classmethod
    def of(cls, video: str, name: str, caption: Caption) -> Self:
        start, end = round(caption.start, 3), round(caption.end, 3)
        return cls(video, name, start, end, caption.text, round(caption.confidence, 4))


def clock(seconds: float) -> str:
    """A time as `01:02:03.456`."""
    minutes, thousandths = divmod(round(seconds * 1000), 60_000)
    return f"{minutes // 60:02}:{minutes % 60:02}:{thousandths / 1000:06.3f}"


class VideoRows(NamedTuple):
    """One video's rows, which are written together."""

    rows: tuple[Row, ...]
    split: bool
    """Whether they are scenes."""

    @classmethod
    def of(cls, video: str, name: str, description: Description) -> Self:
        rows = (Row.of(video, name, caption) for caption in description.captions)
        return cls(tuple(rows), description.split)


@dataclass(frozen=True)
class Format:
    """A file is the header, each video's rendered rows with separators between, and the footer."""

    render: Callable[[VideoRows, bool], str]
    """Takes a video's rows, and whether the reader needs to be told which video they are of."""
    media_type: str
    extensions: tuple[str, ...] = ()
    header: str = ""
    separator: str = ""
    footer: str = ""
    byte_order_mark: bool = False
    """Whether a file starts with one. A stream never does."""
    subtitles: bool = False
    """Subtitles hold one video, which is split into scenes by default."""

    def join(self, rendered: Iterable[str]) -> str:
        """A whole file, from each video's rendered rows."""
        body = self.separator.join(rendered)
        return "\ufeff" * self.byte_order_mark + self.header + body + self.footer

    def document(self, video: VideoRows, named: bool = True) -> str:
        """A whole file for one video."""
        return self.join([self.render(video, named)])
