"""One video's timed captions as SubRip or WebVTT text."""

import html
from collections.abc import Iterable

from vidtell.output.format import Format
from vidtell.output.rows import Row, clock
from vidtell.terminal import printable

# SubRip has no escapes, and players obey HTML tags and ASS codes such as {\an8} in it.
_FULL_WIDTH = str.maketrans("<>{}\\", "＜＞｛｝＼")


def to_srt(rows: Iterable[Row]) -> str:
    return "".join(
        f"{number}\n{_timing(row, ',')}\n{_one_line(row).translate(_FULL_WIDTH)}\n\n"
        for number, row in enumerate(rows, 1)
    )


def to_vtt(rows: Iterable[Row]) -> str:
    return "WEBVTT\n\n" + "".join(
        f"{_timing(row, '.')}\n{html.escape(_one_line(row), quote=False)}\n\n" for row in rows
    )


def _one_line(row: Row) -> str:
    """A blank line would end the cue."""
    return printable(" ".join(row.caption.split()))


def _timing(row: Row, point: str) -> str:
    return f"{clock(row.start)} --> {clock(row.end)}".replace(".", point)


SRT = Format(
    lambda video, _: to_srt(video.rows),
    "application/x-subrip; charset=utf-8",
    (".srt",),
    subtitles=True,
)
VTT = Format(lambda video, _: to_vtt(video.rows), "text/vtt", (".vtt",), subtitles=True)
