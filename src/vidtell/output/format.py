"""What an output format is."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import NamedTuple

from vidtell.output.rows import Row


class VideoRows(NamedTuple):
    """One video's rows, which are written together."""

    rows: tuple[Row, ...]
    split: bool
    """Whether they are scenes."""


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
