from pathlib import Path

from vidtell.library.destinations import open_destination
from vidtell.library.request import Result, Settings
from vidtell.output.rows import Row
from vidtell.video.discovery import VideoFile


def test_standard_output_keeps_the_videos_order_when_workers_do_not(capsys):
    a, b, c = videos = [VideoFile(name, Path(name)) for name in "abc"]
    result = Result((Row("", "", 0, 1, "A cat.", 1),), split=False)
    settings = Settings("model", "text", "detailed", None, None)
    options = {"alone": False, "overwrite": False, "note": print, "fail": print}
    with open_destination(None, videos, settings, **options) as output:
        output.put(c, result.of(c))
        output.put(a, result.of(a))
        assert capsys.readouterr().out == "a\tA cat.\n"
        output.put(b, None)
        assert capsys.readouterr().out == "c\tA cat.\n"
