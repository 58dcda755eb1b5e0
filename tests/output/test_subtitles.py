"""Subtitles, as FFmpeg reads them."""

import io
import unicodedata

import av
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from vidtell.output import FORMATS
from vidtell.output.rows import Row, VideoRows

MARKUP = ["<b>", "</i>", "<font color=red>", "{\\an8}", "{y:i}", "\\N", "&amp;", "&", "-->", "=1+1"]
LAYOUT = ["\n\n", "\r\n", " ", "7", "00:00:01,000 --> 00:00:02,000", "NOTE", "é猫"]


def cues(format, rows):
    """Each cue's start, end, and text in the ASS markup to which FFmpeg turns subtitles."""
    text = FORMATS[format].document(VideoRows(tuple(rows), split=True))
    with av.open(io.BytesIO(text.encode())) as container:
        return [
            (packet.pts, packet.pts + packet.duration, cue.ass.decode().split(",", 8)[8])
            for packet in container.demux()
            if packet.size
            for cue in packet.decode()
        ]


@pytest.mark.parametrize("format", ["srt", "vtt"])
def test_times_are_kept_to_the_millisecond(format):
    rows = [Row("v", "v", 0, 59.9996, "A cat.", 1), Row("v", "v", 3723.004, 360000.5, "A dog.", 1)]
    assert cues(format, rows) == [(0, 60_000, "A cat."), (3_723_004, 360_000_500, "A dog.")]


@settings(derandomize=True, max_examples=50, deadline=None)
@given(st.lists(st.sampled_from(MARKUP + LAYOUT), min_size=1).map("".join).filter(str.strip))
@example("7")
def test_any_caption_stays_the_text_of_its_own_cue(caption):
    rows = [Row("v", "v", second, second + 1, caption, 1) for second in range(2)]
    expected = [" ".join(caption.split())] * 2
    shown = [text for _, _, text in cues("srt", rows)]
    assert not set("{\\") & set("".join(shown))
    assert [unicodedata.normalize("NFKC", text) for text in shown] == expected
    # FFmpeg marks a literal brace and a literal backslash in these ways.
    shown = [text.replace("\\{{}", "{").replace("\u2060", "") for _, _, text in cues("vtt", rows)]
    assert shown == expected
