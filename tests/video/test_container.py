"""Which picture of a file is read, and which files are refused."""

import struct
import zlib

import av
import numpy as np
import pytest
from av.stream import Disposition

from vidtell.errors import VideoError
from vidtell.video.frames import sample
from vidtell.video.spec import FrameSpec


def shade(path):
    (picked,) = sample(path, {"v": FrameSpec(frames=1, phase=0.5, size=224)})
    return picked.channels["v"].pictures.mean()


def write_tracks(path, tracks, title="a title"):
    """Sound as stream 0, then a plain video track for each (side, shade, disposition)."""
    with av.open(path, "w") as container:
        container.metadata["title"] = title
        sound = container.add_stream("aac", rate=8000, layout="mono")
        streams = []
        for side, _, disposition in tracks:
            cover = disposition == Disposition.attached_pic
            codec, pix_fmt = ("png", "rgb24") if cover else ("libx264", "yuv420p")
            streams.append(container.add_stream(codec, 5, width=side, height=side, pix_fmt=pix_fmt))
            streams[-1].disposition = disposition
        silence = av.AudioFrame.from_ndarray(np.zeros((1, 1024), "f4"), "fltp", "mono")
        silence.sample_rate = 8000
        container.mux([*sound.encode(silence), *sound.encode()])
        for stream, (side, level, _) in zip(streams, tracks, strict=True):
            frame = av.VideoFrame.from_ndarray(np.full((side, side, 3), level, np.uint8), "rgb24")
            container.mux([*stream.encode(frame), *stream.encode()])
    return path


@pytest.mark.parametrize(
    ("name", "tracks"),
    [
        ("default.mkv", [(64, 50, Disposition(0)), (32, 200, Disposition.default)]),
        ("largest.mkv", [(32, 50, Disposition(0)), (64, 200, Disposition(0))]),
        ("cover.mp4", [(32, 200, Disposition(0)), (64, 50, Disposition.attached_pic)]),
    ],
)
def test_the_main_picture_is_read(tmp_path, name, tracks):
    assert shade(write_tracks(tmp_path / name, tracks)) == pytest.approx(200, abs=3)


@pytest.mark.parametrize("tracks", [[], [(64, 50, Disposition.attached_pic)]])
def test_sound_alone_is_refused_with_or_without_a_cover(tmp_path, tracks):
    with pytest.raises(VideoError, match="only sound"):
        shade(write_tracks(tmp_path / "song.mp4", tracks))


def test_metadata_need_not_be_utf_8(tmp_path):
    path = write_tracks(tmp_path / "a.mp4", [(32, 200, Disposition(0))], title="cafe creme")
    path.write_bytes(path.read_bytes().replace(b"cafe creme", "café crème".encode("latin-1")))
    assert shade(path) == pytest.approx(200, abs=3)


def test_8k(tmp_path):
    planes = np.full((4320 * 3 // 2, 7680), 128, np.uint8)
    with av.open(tmp_path / "a.mp4", "w") as container:
        stream = container.add_stream("libx264", 1, {"preset": "ultrafast"})
        stream.codec_context.width, stream.codec_context.height = 7680, 4320
        frame = av.VideoFrame.from_ndarray(planes, "yuv420p")
        container.mux([*stream.encode(frame), *stream.encode()])
    assert shade(tmp_path / "a.mp4") == pytest.approx(130, abs=2)


@pytest.mark.parametrize("side", [8200, 16000])
def test_a_larger_frame_is_refused_by_its_header(tmp_path, side):
    def chunk(body):
        return struct.pack(">I", len(body) - 4) + body + struct.pack(">I", zlib.crc32(body))

    header = chunk(b"IHDR" + struct.pack(">2I5B", side, side, 1, 0, 0, 0, 0))
    pixels = chunk(b"IDAT" + zlib.compress(bytes((side // 8 + 1) * side), 1))
    (tmp_path / "a.png").write_bytes(b"\x89PNG\r\n\x1a\n" + header + pixels + chunk(b"IEND"))
    with pytest.raises(VideoError, match=f"{side}x{side} are over the limit"):
        shade(tmp_path / "a.png")
