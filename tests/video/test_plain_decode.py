"""Whatever is skipped, the frames that are picked are those of a plain decode from the start."""

import os
import zlib
from contextlib import suppress
from fractions import Fraction

import av
import numpy as np
import pytest

from vidtell.errors import VideoError
from vidtell.video import index
from vidtell.video.cuts import find_cuts
from vidtell.video.frames import sample
from vidtell.video.picture import Renderer
from vidtell.video.spec import FrameSpec
from vidtell.video.timeline import scan

pytestmark = pytest.mark.filterwarnings("error")

SPEC = FrameSpec(frames=5, phase=0.5, size=48)
CONTAINERS = ["mp4", "mov", "mkv", "webm", "avi", "ts", "mpg", "flv", "asf", "nut", "ivf", "rm"]
X264 = {"preset": "veryfast", "g": "9", "sc_threshold": "0"}
X265 = "log-level=none:pools=none:keyint=9:min-keyint=9:scenecut=0:"
SETTINGS = {
    "h264": ("libx264", X264),
    "h264-no-b": ("libx264", X264 | {"bf": "0"}),
    "h264-open": ("libx264", X264 | {"x264-params": "open-gop=1:b-adapt=0:bframes=3"}),
    "h264-refresh": ("libx264", X264 | {"x264-params": "intra-refresh=1:bframes=0"}),
    "h264-interlaced": ("libx264", X264 | {"flags": "+ildct+ilme"}),
    "hevc-open": ("libx265", {"preset": "ultrafast", "x265-params": X265 + "open-gop=1"}),
    "hevc-layers": ("libx265", {"preset": "ultrafast", "x265-params": X265 + "temporal-layers=3"}),
    "hevc-refresh": ("libx265", {"preset": "ultrafast", "x265-params": X265 + "intra-refresh=1"}),
    "mpeg2-b": ("mpeg2video", {"g": "9", "bf": "2"}),
    "mpeg4": ("mpeg4", {"g": "9"}),
    "mpeg4-b": ("mpeg4", {"g": "9", "bf": "2"}),
    "vp8": ("libvpx", {"g": "9", "cpu-used": "8"}),
    "vp9": ("libvpx-vp9", {"g": "9", "cpu-used": "8"}),
    "av1": ("libsvtav1", {"g": "9", "preset": "12"}),
}
# Every other software encoder that any of the containers takes.
OTHERS = """amv asv1 asv2 avrp cfhd cinepak cljr dpx dxv ffv1 ffvhuff flashsv
flashsv2 flv gif h263p huffyuv jpeg2000 jpegls ljpeg magicyuv mjpeg mpeg1video msmpeg4 msmpeg4v2
msrle msvideo1 png prores prores_ks qtrle r210 rawvideo rpza rv10 rv20 smc snow speedhq svq1 targa
tiff utvideo v210 wmv1 wmv2 y41p yuv4 zlib zmbv"""


@pytest.fixture(autouse=True)
def quiet_encoders(monkeypatch):
    monkeypatch.setenv("SVT_LOG", "0")


def moving(count, seed, side=64):
    """Noise that scrolls, so that no two frames are alike and each is predicted from others."""
    noise = np.random.default_rng(seed).integers(30, 255, (side // 4, side // 4 + count, 3), "u1")
    wide = noise.repeat(4, 0).repeat(4, 1)
    return [np.ascontiguousarray(wide[:, 2 * n : 2 * n + side]) for n in range(count)]


def encode(path, codec, options, pictures, rate=25, first=0, layout=None):
    layouts = [each.name for each in av.Codec(codec, "w").video_formats or ()] or ["yuv420p"]
    layout = layout or next((n for n in ("yuv420p", "yuvj420p") if n in layouts), layouts[0])
    muxing = {"movflags": "faststart"} if path.suffix in (".mp4", ".mov") else {}
    with av.open(path, "w", container_options=muxing) as container:
        height, width = pictures[0].shape[:2]
        stream = container.add_stream(codec, rate, options, width=width, height=height)
        stream.codec_context.color_range = 2 if "jpeg" in codec or codec == "amv" else 0
        stream.codec_context.pix_fmt, stream.codec_context.thread_count = layout, 1
        for number, picture in enumerate(pictures):
            if layout == "pal8":  # with a palette that changes part-way
                palette = np.random.default_rng(number // 20).integers(40, 255, (256, 4), "u1")
                palette[:, 0] = 255
                frame = av.VideoFrame.from_ndarray((picture[..., 0].copy(), palette), "pal8")
            else:
                frame = av.VideoFrame.from_ndarray(picture, "rgb24")
            frame.pts = first + number
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return path


def plain_decode(path):
    """Each frame's picture, and its time where FFmpeg knows it."""
    renderer, frames = Renderer(), []
    with av.open(path) as container:
        stream = container.streams.video[0]
        stream.codec_context.thread_type = "NONE"
        packets = []
        with suppress(av.FFmpegError):
            packets += (packet for packet in container.demux(stream) if packet.size)
        for packet in [*packets, None]:
            with suppress(av.FFmpegError):
                frames += stream.codec_context.decode(packet)
        stamps = np.array([(frame.pts, frame.dts) for frame in frames], float)
        times = stamps * float(stream.time_base) - (container.start_time or 0) / av.time_base
    pts, dts = times.T
    pictures = [renderer.render(frame, SPEC, renderer.bars(frame)) for frame in frames]
    return pictures, dts if (np.diff(pts) <= 0).any() else pts


def assert_plain(path, seed=0, cut=False, timed=True):
    """The whole video, then spans together, then spans alone."""
    pictures, times = plain_decode(path)
    timeline = scan(path)
    # What becomes of a packet that is cut in two is not defined, nor of the frames held behind it.
    sound = len(pictures) - 4 * cut
    assert 0 <= len(timeline.times) - len(pictures) <= 4 * cut
    assert not timed or np.nanmax(abs(times[:sound] - timeline.times[:sound])) < 2e-3
    end = timeline.times[sound] if cut else timeline.end
    spans = np.sort(np.random.default_rng(seed).uniform(0, end, (6, 2))).tolist()
    for asked in [None], spans[:3], *([span] for span in spans[3:]):
        for picked in sample(path, {"v": SPEC}, asked):
            frames = picked.channels["v"]
            for picture, time in zip(frames.pictures, frames.times, strict=True):
                shown = np.flatnonzero(abs(timeline.times - time) < 1e-4)
                assert time >= end or any(np.array_equal(picture, pictures[n]) for n in shown)


def check_in_containers(folder, codec, options, count):
    """Write the encoder into `count` containers that take it, and check each whole and cut off."""
    seed, checked = zlib.crc32(f"{codec}{options}".encode()), 0
    for suffix in np.random.default_rng(seed).permutation(CONTAINERS):
        path = folder / f"a.{suffix}"
        try:
            encode(path, codec, options, moving(40, seed))
            if len(plain_decode(path)[0]) != 40:
                continue
        except (av.FFmpegError, ValueError, IndexError, AttributeError):  # they do not go together
            continue
        timed = suffix != "mpg"  # it stamps only one of the many tiny frames in each of its packs
        assert_plain(path, seed, timed=timed)
        with av.open(path) as container:
            middle = [packet.pos for packet in container.demux(video=0) if packet.pos][-1] * 4 // 5
        os.truncate(path, middle)
        if len(plain_decode(path)[0]) > 8:
            assert_plain(path, seed, cut=True, timed=timed)
        if (checked := checked + 1) == count:
            break
    assert checked


@pytest.mark.parametrize("name", SETTINGS)
def test_common_encoders_in_every_container(tmp_path, name):
    check_in_containers(tmp_path, *SETTINGS[name], len(CONTAINERS))


@pytest.mark.parametrize("codec", sorted(set(OTHERS.split()) & av.codecs_available))
def test_every_other_encoder(tmp_path, codec):
    check_in_containers(tmp_path, codec, {"g": "9", "strict": "-2"}, 2)


@pytest.mark.parametrize("name", ["h264", "h264-no-b", "hevc-open", "mpeg2-b"])
def test_a_raw_stream_has_its_own_rate_and_order(tmp_path, name):
    suffix = {"h": name[:4], "m": "m2v"}[name[0]]
    path = encode(tmp_path / f"a.{suffix}", *SETTINGS[name], moving(45, 0), rate=15)
    assert_plain(path, timed=False)
    timeline = scan(path)
    assert timeline.end - timeline.start == pytest.approx(3)


@pytest.mark.parametrize(
    ("codec", "suffix"), [("rawvideo", "avi"), ("rawvideo", "nut"), ("png", "mov")]
)
def test_a_palette_that_changes(tmp_path, codec, suffix):
    assert_plain(encode(tmp_path / f"a.{suffix}", codec, {}, moving(50, 0), layout="pal8"))


def remux(source, path, edit=lambda number, packet: None):
    with av.open(source) as old, av.open(path, "w") as new:
        stream = new.add_stream_from_template(old.streams.video[0])
        for number, packet in enumerate(p for p in old.demux(video=0) if p.size):
            edit(number, packet)
            packet.stream = stream
            new.mux(packet)
    return path


@pytest.mark.parametrize("suffix", ["ts", "flv", "h264"])
@pytest.mark.parametrize("restart", [False, True])
def test_joined_recordings_whose_headers_differ(tmp_path, suffix, restart):
    options = X264 | {"x264-params": "cabac=0"}
    one = encode(tmp_path / f"1.{suffix}", "libx264", options | {"crf": "20"}, moving(20, 1))
    pictures, first = moving(40, 2, side=96), 0 if restart else 25
    two = encode(tmp_path / f"2.{suffix}", "libx264", options | {"crf": "35"}, pictures, 25, first)
    path = tmp_path / f"a.{suffix}"
    path.write_bytes(one.read_bytes() + two.read_bytes()[13 * (suffix == "flv") :])
    assert len(scan(path).times) == 60
    assert_plain(path, timed=not restart and suffix != "h264")


@pytest.mark.parametrize("name", ["h264", "h264-open", "hevc-open", "mpeg4", "vp8", "vp9"])
def test_keyframe_flags_on_every_packet_are_not_believed(tmp_path, name):
    source = encode(tmp_path / "a.mkv", *SETTINGS[name], moving(40, 0))
    assert_plain(remux(source, tmp_path / "b.nut", lambda _, p: setattr(p, "is_keyframe", True)))


def test_b_frames_that_were_stamped_in_decoding_order(tmp_path):
    def stamp(number, packet):
        packet.pts = packet.dts = number
        packet.time_base, packet.duration = Fraction(1, 25), 1

    source = encode(tmp_path / "a.mkv", *SETTINGS["h264-open"], moving(40, 0))
    assert_plain(remux(source, tmp_path / "b.mp4", stamp), timed=False)


@pytest.mark.parametrize("name", ["h264", "h264-open", "hevc-open"])
def test_an_edit_list_that_hides_the_first_frames(tmp_path, name):
    path = encode(tmp_path / "a.mp4", *SETTINGS[name], moving(50, 0), first=-13)
    assert len(scan(path).times) == 37
    assert_plain(path)


def test_an_encoder_s_name_in_the_first_packet_governs_all_of_the_others(tmp_path):
    """FFmpeg decodes 4:4:4 differently if x264 says that it is older than build 151."""
    options = X264 | {"preset": "medium", "crf": "30"}
    pictures = [(0.8 * p).astype("u1").repeat(2, 0).repeat(2, 1) for p in moving(40, 0)]
    path = encode(tmp_path / "a.mp4", "libx264", options, pictures, layout="yuv444p")
    before, data = plain_decode(path)[0], path.read_bytes()
    at = data.index(b"x264 - core ") + 12
    path.write_bytes(data[:at] + b"142" + data[at + 3 :])
    after = plain_decode(path)[0]
    changed = [n for n in range(9, 40) if not np.array_equal(before[n], after[n])]
    (picked,) = sample(path, {"v": SPEC}, [(changed[0] / 25, (changed[0] + 0.5) / 25)])
    assert not np.array_equal(picked.channels["v"].pictures[0], before[changed[0]])


@pytest.mark.parametrize("suffix", ["mp4", "mkv", "avi"])
@pytest.mark.parametrize("name", [name for name in SETTINGS if name not in ("vp8", "av1")])
def test_a_long_video_with_an_index(tmp_path, monkeypatch, name, suffix):
    monkeypatch.setattr(index, "_QUICK_FRAMES", 0)
    if suffix != "avi" or "hevc" not in name:
        assert_plain(encode(tmp_path / f"a.{suffix}", *SETTINGS[name], moving(70, 0), rate=1))


def test_files_from_the_field(shared):
    folder = shared / "data/faults"
    for path in sorted(set(folder.iterdir()) - {folder / "make.sh"}):
        assert_plain(path, timed=path.suffix != ".h264")
        (picked,) = sample(path, {"v": SPEC})
        assert not isinstance(picked, VideoError)
        assert bool(picked.warning) == (path.name == "cut.avi")
    assert scan(folder / "raw-8s.h264").end == pytest.approx(8)
    for name in ("joined", "pillarbox", "intra-refresh"):
        timeline = scan(path := folder / f"{name}.mp4")
        cuts = find_cuts(path, timeline, False, lambda share: None)
        assert timeline.times[sorted(cuts)] == pytest.approx([4, 8, 12, 16], abs=0.2)
