"""One video's timed captions as SubRip or WebVTT text."""

import html

from vidtell.output.rows import Format, Row, VideoRows, clock
from vidtell.terminal import printable

# SubRip has no escapes, and players obey HTML tags and ASS codes such as {\an8} in it.
_FULL_WIDTH = str.maketrans("<>{}\\", "＜＞｛｝＼")


def _srt(video: VideoRows, named: bool) -> str:
    return "".join(
        f"{number}\n{_timing(row, ',')}\n{_one_line(row).translate(_FULL_WIDTH)}\n\n"
        for number, row in enumerate(video.rows, 1)
    )


def _vtt(video: VideoRows, named: bool) -> str:
    return "WEBVTT\n\n" + "".join(
        f"{_timing(row, '.')}\n{html.escape(_one_line(row), quote=False)}\n\n" for row in video.rows
    )


def _one_line(row: Row) -> str:
    """A blank line would end the cue."""
    return printable(" ".join(row.caption.split()))


def _timing(row: Row, point: str) -> str:
    return f"{clock(row.start)} --> {clock(row.end)}".replace(".", point)


SRT = Format(_srt, "application/x-subrip; charset=utf-8", (".srt",), subtitles=True)
VTT = Format(_vtt, "text/vtt", (".vtt",), subtitles=True)
