"""Whatever way a picture is stored, it comes out as the plain copy does."""

import struct

import av
import numpy as np
import pytest

from vidtell.video.frames import sample
from vidtell.video.spec import FrameSpec

COLOURS = np.array([[[200, 40, 40], [40, 180, 60]], [[50, 60, 200], [30, 30, 30]]], np.uint8)
PICTURE = COLOURS.repeat(32, 0).repeat(32, 1)


def corners(path):
    (picked,) = sample(path, {"v": FrameSpec(frames=1, phase=0.5, size=32)})
    return picked.channels["v"].pictures[0, 8::16, 8::16].astype(int)


@pytest.mark.parametrize(
    ("matrix", "shown"),
    [
        ((0, 1, -1, 0), np.rot90(COLOURS, -1)),  # a phone held upright
        ((-1, 0, 0, -1), np.rot90(COLOURS, 2)),
        ((0, -1, 1, 0), np.rot90(COLOURS)),
        ((-1, 0, 0, 1), COLOURS[:, ::-1]),
        ((0, 1, 1, 0), COLOURS.swapaxes(0, 1)),
    ],
)
def test_the_display_matrix_is_applied(write_video, tmp_path, matrix, shown):
    path = write_video(tmp_path / "a.mp4", [PICTURE])
    data = bytearray(path.read_bytes())
    a, b, c, d = (entry << 16 for entry in matrix)
    struct.pack_into(">5i", data, data.index(b"tkhd") + 44, a, b, 0, c, d)
    path.write_bytes(data)
    assert abs(corners(path) - shown).max() <= 4


def encode(path, rgb, weights, full=False, **tags):
    """Write a signal in 0..1 as 10-bit YCbCr with these luma weights, losslessly."""
    luma = rgb @ weights
    blue, red = ((rgb[..., i] - luma) / (2 - 2 * weights[i]) for i in (2, 0))
    low, span, swing = (0, 1023, 1023) if full else (64, 876, 896)
    frame = av.VideoFrame(64, 64, "yuv444p10le")
    parts = (low + span * luma, 512 + swing * blue, 512 + swing * red)
    for plane, part in zip(frame.planes, parts, strict=True):
        plane.update(part.round().astype("<u2").tobytes())
    with av.open(path, "w") as container:
        stream = container.add_stream("ffv1", rate=1, width=64, height=64, pix_fmt="yuv444p10le")
        for name, value in {"color_range": 2 if full else 1, **tags}.items():
            setattr(stream.codec_context, name, value)
            setattr(frame, name, value)
        container.mux([*stream.encode(frame), *stream.encode()])
    return path


@pytest.mark.parametrize("full", [False, True])
@pytest.mark.parametrize(
    ("tag", "weights"), [(1, (0.2126, 0.7152, 0.0722)), (6, (0.299, 0.587, 0.114))]
)
def test_range_and_matrix(tmp_path, full, tag, weights):
    path = encode(tmp_path / "a.mkv", PICTURE / 255, weights, full, colorspace=tag)
    assert abs(corners(path) - COLOURS).max() <= 2


@pytest.mark.parametrize("curve", ["pq", "hlg"])
def test_hdr_gives_back_the_ordinary_picture_that_was_put_in_it(tmp_path, curve):
    to_2020 = np.array(
        [[0.6274, 0.3293, 0.0433], [0.0691, 0.9195, 0.0114], [0.0164, 0.088, 0.8956]]
    )
    weights = (0.2627, 0.678, 0.0593)
    nits = 203 * (PICTURE / 255) ** 2.4 @ to_2020.T
    if curve == "pq":
        y = (nits / 10000) ** (2610 / 16384)
        signal = ((3424 / 4096 + 2413 / 128 * y) / (1 + 2392 / 128 * y)) ** (2523 / 32)
    else:
        scene = nits / 1000 * (nits @ weights / 1000)[..., None] ** (-1 / 6)
        bright = 0.17883277 * np.log(np.maximum(12 * scene - 0.28466892, 1e-9)) + 0.55991073
        signal = np.where(scene <= 1 / 12, np.sqrt(3 * scene), bright)
    tags = {"colorspace": 9, "color_primaries": 9, "color_trc": 16 if curve == "pq" else 18}
    assert abs(corners(encode(tmp_path / "a.mkv", signal, weights, **tags)) - COLOURS).max() <= 6


@pytest.mark.parametrize("name", ["100%d.png", "a.gif", "a.jpg"])
def test_still_images(tmp_path, name):
    av.VideoFrame.from_ndarray(PICTURE, "rgb24").to_image().save(tmp_path / name)
    assert abs(corners(tmp_path / name) - COLOURS).max() <= 4


@pytest.mark.parametrize("codec", ["mpeg2video", "libx264"])
def test_an_interlaced_frame_shows_one_moment_and_no_comb(write_video, tmp_path, codec):
    moment = PICTURE.repeat(4, 0).repeat(4, 1)
    woven = moment.copy()
    woven[1::2] = moment[1::2, ::-1]
    options = {"flags": "+ildct+ilme", "b": "5M"}
    path = write_video(tmp_path / "a.ts", [woven] * 3, 25, codec, "yuv422p", options)
    (picked,) = sample(path, {"v": FrameSpec(frames=1, phase=0.5, size=64)})
    inside = np.ix_(*[np.r_[4:28, 36:60]] * 2)
    assert abs(picked.channels["v"].pictures[0].astype(int) - PICTURE)[inside].max() <= 8


def test_odd_sides(write_video, tmp_path):
    path = write_video(tmp_path / "a.webm", [PICTURE[:63, :61]], codec="libvpx-vp9")
    assert abs(corners(path) - COLOURS).max() <= 6


def test_transparency_is_shown_over_black(tmp_path):
    opacity = np.array([[255, 0], [255, 128]], np.uint8)[..., None]
    rgba = np.dstack([COLOURS, opacity]).repeat(32, 0).repeat(32, 1)
    with av.open(tmp_path / "a.mov", "w") as container:
        stream = container.add_stream("png", rate=1, width=64, height=64, pix_fmt="rgba")
        container.mux([*stream.encode(av.VideoFrame.from_ndarray(rgba, "rgba")), *stream.encode()])
    assert abs(corners(tmp_path / "a.mov") - COLOURS * (opacity / 255)).max() <= 2


@pytest.mark.parametrize("matrix", range(10, 15))
def test_a_colour_matrix_that_ffmpeg_cannot_convert(tmp_path, matrix):
    path = encode(tmp_path / "a.mkv", PICTURE / 255, (0.2627, 0.678, 0.0593), colorspace=matrix)
    assert abs(corners(path) - COLOURS).max() <= 2


def test_ycgco(tmp_path):
    red, green, blue = np.moveaxis(PICTURE / 255, -1, 0)
    parts = (2 * green + red + blue) / 4, (2 * green - red - blue) / 4 + 0.5, (red - blue) / 2 + 0.5
    frame = av.VideoFrame.from_ndarray((255 * np.array(parts)).round().astype("u1"), "yuv444p")
    with av.open(tmp_path / "a.mp4", "w") as container:
        stream = container.add_stream("libx264", 1, {"qp": "0"}, width=64, height=64)
        stream.codec_context.pix_fmt = "yuv444p"
        for each in (frame, stream.codec_context):
            each.colorspace, each.color_range = 8, 2
        container.mux([*stream.encode(frame), *stream.encode()])
    assert abs(corners(tmp_path / "a.mp4") - COLOURS).max() <= 3


@pytest.mark.parametrize("tag", ["color_trc", "color_primaries"])
@pytest.mark.parametrize("value", [3, 9, 10, 11, 12])
def test_an_unusual_transfer_or_primaries_tag_is_no_obstacle(tmp_path, tag, value):
    path = encode(tmp_path / "a.mkv", PICTURE / 255, (0.299, 0.587, 0.114), **{tag: value})
    assert abs(corners(path) - COLOURS).max() <= 2
