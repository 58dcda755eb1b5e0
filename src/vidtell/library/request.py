"""What a command asks for, what it gets for each video, and how that is written."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from vidtell.options import OutputFormat, Style
from vidtell.output.rows import Row, format_of, to_lines
from vidtell.output.subtitles import to_srt, to_vtt
from vidtell.video.discovery import VideoFile

SUBTITLES: dict[OutputFormat, Callable[[Iterable[Row]], str]] = {"srt": to_srt, "vtt": to_vtt}


def format_for(path: Path | None) -> OutputFormat:
    """The format that a file's extension asks for."""
    named = (kind for kind in SUBTITLES if path and path.suffix.lower() == f".{kind}")
    return next(named, format_of(path, "text"))


@dataclass(frozen=True)
class Settings:
    """All that decides an output, besides the videos. The hardware is no part of it."""

    model: str
    """The digest of its files."""
    format: OutputFormat
    style: Style
    beam: int | None
    scenes: bool | None


class Result(NamedTuple):
    """One video's rows, which are kept or lost together."""

    rows: tuple[Row, ...]
    split: bool

    @classmethod
    def parse(cls, rows: Iterable[Iterable[object]], split: bool) -> "Result":
        """From what JSON makes of one."""
        return cls(tuple(map(Row._make, rows)), split)

    def of(self, video: VideoFile) -> "Result":
        """The same captions under this video's path and id."""
        rows = (row._replace(video=str(video.path), id=video.id) for row in self.rows)
        return Result(tuple(rows), self.split)

    def render(self, kind: OutputFormat, named: bool, terminal: bool = False) -> str:
        if kind == "srt" or kind == "vtt":
            return SUBTITLES[kind](self.rows)
        return to_lines(self.rows, kind, named=named, timed=self.split, terminal=terminal)
