"""The frames that backbones see: crops, and runs of consecutive frames."""

from fractions import Fraction

import av
import numpy as np
import pytest

from vidtell.video.frames import sample
from vidtell.video.picture import Renderer
from vidtell.video.spec import FrameSpec

LOSSLESS = {"codec": "ffv1", "pix_fmt": "bgr0"}
CROPPED = FrameSpec(frames=1, phase=0.5, size=48, canvas=(64, 64), resize="proportional")


def waves(height, width):
    y, x = np.mgrid[:height, :width]
    return (128 + 100 * np.sin(np.dstack([x / 17, y / 11, (x + y) / 23]))).astype(np.uint8)


def write_stored(path, picture, aspect=1, rotation=0, mirrored=False):
    with av.open(path, "w") as container:
        stream = container.add_stream("libx264rgb", rate=10, options={"qp": "0"})
        stream.codec_context.height, stream.codec_context.width = picture.shape[:2]
        stream.codec_context.pix_fmt = "rgb24"
        stream.codec_context.sample_aspect_ratio = Fraction(aspect)
        stream.set_display_rotation(rotation, hflip=mirrored)
        frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(picture), format="rgb24")
        container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return path


def only_picture(path, spec):
    return next(sample(path, {"v": spec})).channels["v"].pictures[0].astype(int)


def test_the_crop_is_the_centre_at_the_picture_s_own_shape(tmp_path):
    picture = waves(64, 160)
    spec = CROPPED
    wide = only_picture(write_stored(tmp_path / "wide.mp4", picture), spec)
    tall = only_picture(write_stored(tmp_path / "tall.mp4", picture.swapaxes(0, 1)), spec)
    assert np.array_equal(wide, picture[8:56, 56:104])
    assert np.array_equal(tall.swapaxes(0, 1), wide)


@pytest.mark.parametrize(
    "spec", [CROPPED, FrameSpec(frames=1, phase=0.5, size=40, canvas=(48, 72))]
)
@pytest.mark.parametrize("turns", range(4))
@pytest.mark.parametrize("mirrored", [False, True])
def test_wide_pixels_and_rotation_give_the_plain_copy_s_crop(spec, turns, mirrored, tmp_path):
    shown = waves(128, 240)
    stored = np.rot90(shown[:, ::-1] if mirrored else shown, -turns).astype(int)
    narrow = ((stored[:, ::2] + stored[:, 1::2]) // 2).astype(np.uint8)
    odd = write_stored(tmp_path / "odd.mp4", narrow, 2, 90 * turns, mirrored)
    plain = write_stored(tmp_path / "plain.mp4", shown)
    assert np.abs(only_picture(odd, spec) - only_picture(plain, spec)).mean() < 2


def test_a_sliver_is_not_blown_up():
    spec = FrameSpec(frames=1, phase=0, size=224, canvas=(256, 256), resize="proportional")
    ramp = np.tile((np.arange(2048) // 8).astype(np.uint8)[:, None], (2, 1, 3))
    frame = av.VideoFrame.from_ndarray(ramp, format="rgb24")
    picture = Renderer().render(frame, spec)
    assert picture.shape == (224, 224, 3)
    assert np.ptp(picture) == pytest.approx(256 * 224 / 4096, abs=2)  # a canvas of 16 to 1
    assert picture.flags.owndata


@pytest.mark.parametrize("length", [1, 2, 15, 16, 17, 90])
def test_runs_are_consecutive_and_stay_inside_their_span(length, tmp_path, write_video):
    numbered = np.broadcast_to(
        np.arange(length, dtype=np.uint8)[:, None, None, None], (length, 16, 16, 3)
    )
    video = write_video(tmp_path / "a.mkv", numbered, **LOSSLESS)
    random = np.random.default_rng(length)
    cuts = [(0, length), *(sorted(random.choice(length + 1, 2, replace=False)) for _ in range(6))]
    channels = {
        "runs": FrameSpec(frames=28, phase=0.5, size=16, run=16),
        "stills": FrameSpec(frames=28, phase=0.5, size=16),
    }
    samples = sample(video, channels, [(first / 10, stop / 10) for first, stop in cuts])
    for (first, stop), picked in zip(cuts, samples, strict=True):
        runs, stills = (picked.channels[name].pictures[..., 0, 0, 0] for name in channels)
        assert runs.shape == (min(28, stop - first), 16)
        assert np.array_equal(picked.channels["runs"].times, picked.channels["stills"].times)
        for run, still in zip(runs.tolist(), stills.tolist(), strict=True):
            start = max(first, min(still - 8, stop - 16))
            assert run == [min(start + offset, stop - 1) for offset in range(16)]


def test_any_number_of_channels_get_what_each_would_get_alone(tmp_path, write_video):
    video = write_video(tmp_path / "a.mp4", [np.roll(waves(64, 96), n, 1) for n in range(40)])
    channels = {
        "key": FrameSpec(frames=1, phase=0.5, size=512),
        "appearance": FrameSpec(frames=4, phase=0.25, size=32),
        "motion": FrameSpec(frames=8, phase=0.5, size=32),
        "flow": FrameSpec(frames=3, phase=0.5, size=16, run=2),
    }
    (together,) = sample(video, channels)
    shapes = [frames.pictures.shape for frames in together.channels.values()]
    assert shapes == [(1, 512, 512, 3), (4, 32, 32, 3), (8, 32, 32, 3), (3, 2, 16, 16, 3)]
    for name, spec in channels.items():
        (alone,) = sample(video, {name: spec})
        assert np.array_equal(alone.channels[name].pictures, together.channels[name].pictures)
