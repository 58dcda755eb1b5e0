import io
from pathlib import Path

from vidtell.library.destinations import Stream
from vidtell.output.rows import Row, VideoRows
from vidtell.video.discovery import VideoFile


def result(name):
    return VideoRows((Row(name, name, 0, 1, "A cat.", 1),), split=False)


def test_a_stream_keeps_the_videos_order_when_workers_do_not():
    a, b, c = videos = [VideoFile(name, Path(name)) for name in "abc"]
    file = io.StringIO()
    output = Stream(lambda: file, videos, "text", named=True)
    output.put(c, result("c"))
    output.put(a, result("a"))
    assert file.getvalue() == "a\tA cat.\n"
    output.put(b, None)
    assert file.getvalue() == "a\tA cat.\nc\tA cat.\n"


def test_a_terminal_is_sent_no_control_characters():
    video, file = VideoFile("a", Path("a")), io.StringIO()
    file.isatty = lambda: True
    Stream(lambda: file, [video], "csv", named=True).put(video, result("a\x1b[2J"))
    assert file.getvalue().splitlines()[1] == "a\\x1b[2J,a\\x1b[2J,0,1,A cat.,1"
