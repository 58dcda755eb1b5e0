"""Frame picking, on real files whose every frame shows its own number."""

import os
import struct
from fractions import Fraction

import av
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from vidtell.errors import VideoError
from vidtell.video import frames, index
from vidtell.video.frames import sample
from vidtell.video.spec import FrameSpec

BITS = 8
GROUPS = {"g": "12", "bf": "3"}


def numbered(count):
    bits = (np.arange(count)[:, None] >> np.arange(BITS)) & 1
    return np.broadcast_to(255 * bits.repeat(8, 1)[:, None, :, None], (count, 32, 64, 3)).astype(
        "u1"
    )


def pick(path, count=8, spans=(None,)):
    """The numbers that the picked frames show, and the first sample."""
    samples = list(sample(path, {"v": FrameSpec(frames=count, phase=0.5, size=64)}, spans))
    shown = [
        (s.channels["v"].pictures[:, 32, 4::8, 0] > 127) @ (1 << np.arange(BITS)) for s in samples
    ]
    return np.concatenate(shown).tolist(), samples[0]


@pytest.mark.parametrize(
    ("name", "codec", "options"),
    [
        ("a.mp4", "libx264", GROUPS),
        ("open.mp4", "libx264", {"x264-params": "open-gop=1:keyint=7:scenecut=0:b-adapt=0"}),
        ("refresh.mkv", "libx264", {"x264-params": "intra-refresh=1:keyint=10"}),
        ("a.MOV", "libx265", {"x265-params": "keyint=9:log-level=none"}),
        ("a.webm", "libvpx-vp9", {"g": "12"}),
        ("a.ts", "mpeg2video", GROUPS),
        ("a.mpg", "mpeg2video", {"g": "12"}),
        ("a.avi", "mpeg4", {"g": "12"}),
        ("a.flv", "flv", None),
        ("a.h264", "libx264", {"bf": "0"}),
    ],
)
def test_frames_are_the_middles_of_equal_parts(write_video, tmp_path, name, codec, options):
    shown, picked = pick(write_video(tmp_path / name, numbered(88), 25, codec, options=options))
    assert shown == list(range(5, 88, 11))
    assert (picked.start, picked.end, picked.warning) == (0, pytest.approx(3.52, abs=0.01), None)
    assert picked.channels["v"].times == pytest.approx(np.array(shown) / 25, abs=0.002)


@pytest.mark.parametrize("count", [15, 17])
def test_a_few_frames_are_spread_like_many(write_video, tmp_path, count):
    shown, _ = pick(write_video(tmp_path / "a.mp4", numbered(count)))
    assert shown == [int((part + 0.5) * count / 8) for part in range(8)]


@pytest.mark.parametrize("count", [1, 2, 7])
def test_a_short_video_gives_each_frame_once(write_video, tmp_path, count):
    assert pick(write_video(tmp_path / "a.mp4", numbered(count)))[0] == list(range(count))


@settings(derandomize=True, max_examples=15, deadline=None)
@given(st.lists(st.integers(1, 30), min_size=3, max_size=40), st.sampled_from([0, 50_000]))
def test_a_variable_rate_is_picked_by_time(write_video, tmp_path_factory, gaps, first):
    stamps = np.cumsum([0, *gaps])
    path = tmp_path_factory.mktemp("vfr") / "a.mkv"
    shown, picked = pick(write_video(path, numbered(len(stamps)), stamps=(first + stamps).tolist()))
    wanted = (np.arange(8) + 0.5) / 8 * (stamps[-1] + 1)
    assert shown == sorted({int((stamps <= time).sum()) - 1 for time in wanted})
    assert picked.warning is None


@pytest.mark.parametrize("jump", [0, 5000, 100_000])
def test_joined_broadcast_pieces_play_one_after_the_other(write_video, tmp_path, jump):
    both = numbered(88)
    one = write_video(tmp_path / "1.ts", both[:44], options=GROUPS)
    two = write_video(tmp_path / "2.ts", both[44:], options=GROUPS, stamps=range(jump, jump + 44))
    (tmp_path / "a.ts").write_bytes(one.read_bytes() + two.read_bytes())
    shown, picked = pick(tmp_path / "a.ts")
    assert shown == list(range(5, 88, 11))
    assert picked.end == pytest.approx(8.8)


def test_a_stream_that_starts_between_keyframes(write_video, tmp_path):
    options = {"g": "20", "bf": "0", "sc_threshold": "0"}
    data = write_video(tmp_path / "a.ts", numbered(60), options=options).read_bytes()
    with av.open(tmp_path / "a.ts") as container:
        cut = [packet.pos for packet in container.demux()][8]
    (tmp_path / "cut.ts").write_bytes(data[cut:])
    shown, picked = pick(tmp_path / "cut.ts", 4)
    assert shown == [25, 35, 45, 55]
    assert (picked.start, picked.end) == pytest.approx((1.2, 5.2))


def test_spans_share_a_pass(write_video, tmp_path):
    path = write_video(tmp_path / "a.mp4", numbered(88), options=GROUPS)
    assert pick(path, 2, [(0, 2.2), (1, 3.2), (8, 99)])[0] == [5, 16, 15, 26, 82, 86]


def test_a_span_after_the_end_fails_alone(write_video, tmp_path):
    path = write_video(tmp_path / "a.mp4", numbered(20))
    spans = [(0, 1), (2, 3), (1, 2)]
    one, error, two = sample(path, {"v": FrameSpec(frames=2, phase=0, size=8)}, spans)
    assert (one.end, error.cause, two.end) == (
        1,
        "a segment starts at 2 s, after its end at 2 s",
        2,
    )


@pytest.mark.parametrize(("delay", "start"), [(0.023, 0), (5, 5)])
def test_a_picture_that_starts_after_the_sound_is_on_the_player_s_clock(tmp_path, delay, start):
    with av.open(tmp_path / "a.mkv", "w") as container:
        sound = container.add_stream("pcm_s16le", rate=8000, layout="mono")
        stream = container.add_stream("libx264", 10, width=64, height=32)
        stream.codec_context.time_base = Fraction(1, 1000)
        silence = av.AudioFrame.from_ndarray(np.zeros((1, 8000), "i2"), "s16", "mono")
        silence.sample_rate, silence.pts = 8000, 0
        container.mux(sound.encode(silence))
        for number, picture in enumerate(numbered(88)):
            frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(picture), "rgb24")
            frame.pts = round(1000 * delay) + 100 * number
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    shown, picked = pick(tmp_path / "a.mkv")
    assert shown == list(range(5, 88, 11))
    assert picked.channels["v"].times == pytest.approx(delay + np.array(shown) / 10)
    assert (picked.start, picked.end, picked.warning) == (start, pytest.approx(delay + 8.8), None)
    assert pick(tmp_path / "a.mkv", 1, [(delay + 2, delay + 2.1)])[0] == [20]


def test_an_avi_file_that_has_lost_its_index_says_that_it_is_short(write_video, tmp_path):
    path = write_video(tmp_path / "a.avi", numbered(200), codec="wmv2", options={"g": "50"})
    with av.open(path) as container:
        os.truncate(path, list(container.demux())[88].pos - 8)
    shown, picked = pick(path)
    assert shown == list(range(5, 88, 11))
    assert "8.8 of 20.0" in picked.warning


def test_a_file_cut_off_part_way_gives_what_is_there_and_says_so(write_video, tmp_path):
    path = write_video(tmp_path / "a.mkv", numbered(200), codec="mjpeg", pix_fmt="yuvj420p")
    os.truncate(path, path.stat().st_size // 2)
    shown, picked = pick(path)
    assert len(shown) == 8
    assert 80 < shown[-1] < 105
    assert "of 20.0 seconds" in picked.warning


def test_frames_that_do_not_decode_are_passed_over(write_video, tmp_path):
    path = write_video(tmp_path / "a.mov", numbered(88), codec="png", pix_fmt="rgb24")
    data = path.read_bytes()
    with av.open(path) as container:
        for packet in list(container.demux())[44:88]:
            data = data.replace(bytes(packet), bytes(packet.size))
    path.write_bytes(data)
    shown, picked = pick(path, 4)
    assert shown == [5, 16, 27, 38]
    assert "4.4 of 8.8" in picked.warning


@pytest.mark.parametrize(
    "name", ["-a.mp4", "concat:a b.mp4", "100%d é.x.mp4", "http:x.mp4", "\udce9.mp4"]
)
def test_any_name_is_a_local_file(write_video, tmp_path, monkeypatch, name):
    monkeypatch.chdir(tmp_path)
    assert pick(write_video(tmp_path / "plain.mp4", numbered(2)).rename(name))[0] == [0, 1]


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("missing.mp4", None, "no such file"),
        ("empty.mp4", b"", "the file is empty"),
        ("notes.mp4", b"Some notes\n" * 500, "not a video"),
        ("notes.txt", b"Some notes\n" * 500, "not a video"),
        ("list.mp4", b"ffconcat version 1.0\nfile real.mp4\n", "a playlist"),
        (
            "list.m3u8",
            b"#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\nreal.mp4\n#EXT-X-ENDLIST\n",
            "a playlist",
        ),
        ("cut.mp4", 600, "cut off before its index"),
    ],
)
def test_a_bad_file_has_its_cause_named(write_video, tmp_path, name, content, cause):
    real = write_video(tmp_path / "real.mp4", numbered(30)).read_bytes()
    if content is not None:
        (tmp_path / name).write_bytes(real[:content] if isinstance(content, int) else content)
    with pytest.raises(VideoError, match=f"{name}: .*{cause}"):
        pick(tmp_path / name)


@pytest.fixture(params=["scanned", "indexed"])
def either_way(request, monkeypatch):
    """These files are too small for their index to be used, unless it is forced."""
    if request.param == "indexed":
        monkeypatch.setattr(index, "_QUICK_FRAMES", 0)


def claim(path, seconds):
    """Put a false length in a Matroska header, or none."""
    data = bytearray(path.read_bytes())
    at = data.index(b"\x44\x89\x88")
    void = b"\xec\x89" + bytes(9)
    data[at : at + 11] = data[at : at + 3] + struct.pack(">d", seconds * 1000) if seconds else void
    path.write_bytes(data)
    return path


def every(count):
    return {"g": str(count), "sc_threshold": "0"}


def assert_spread(shown, picked, count, rate=2):
    """One frame from each eighth, under its own time."""
    assert picked.end == pytest.approx(count / rate)
    assert picked.channels["v"].times == pytest.approx(np.array(shown) / rate)
    assert [number * 8 // count for number in shown] == list(range(8))


@pytest.mark.parametrize(
    ("name", "codec", "options", "first"),
    [
        ("a.mp4", "libx264", every(12), 0),
        ("late.mkv", "libx264", every(12), 5000),
        ("open.mp4", "libx264", {"x264-params": "open-gop=1:keyint=12:scenecut=0"}, 0),
        ("a.mov", "libx265", {"x265-params": "keyint=12:scenecut=0:log-level=none"}, 0),
        ("a.webm", "libvpx-vp9", {"g": "12", "keyint_min": "12", "cpu-used": "8"}, 0),
        ("a.avi", "mpeg4", {"g": "12", "sc_threshold": "1000000000"}, 0),
    ],
)
def test_a_long_video_gives_keyframes_by_its_index(
    write_video, tmp_path, monkeypatch, name, codec, options, first
):
    stamps = range(first, first + 240)
    path = write_video(tmp_path / name, numbered(240), 2, codec, options=options, stamps=stamps)
    monkeypatch.setattr(index, "_QUICK_FRAMES", 0)
    monkeypatch.delattr(frames, "scan")
    shown, picked = pick(path)
    assert_spread(shown, picked, 240)
    assert all(number % 12 == 0 for number in shown)


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.ts"])
@pytest.mark.parametrize("group", [1, 12, 45, 80, 999])
@pytest.mark.usefixtures("either_way")
def test_a_long_video_is_spread_however_far_apart_its_keyframes_are(
    write_video, tmp_path, name, group
):
    path = write_video(tmp_path / name, numbered(240), 2, options=every(group))
    shown, picked = pick(path)
    assert picked.channels["v"].times == pytest.approx(np.array(shown) / 2)
    assert np.abs(np.array(shown) - range(15, 240, 30)).max() <= 18
    assert len(shown) == 8 and shown[0] > 0
    instants = [(time, time + 1e-3) for time in picked.channels["v"].times]
    assert pick(path, 1, instants)[0] == shown


@pytest.mark.parametrize("claimed", [None, 5, 70, 5000])
@pytest.mark.usefixtures("either_way")
def test_a_long_video_s_header_is_not_believed(write_video, tmp_path, claimed):
    path = write_video(tmp_path / "a.mkv", numbered(240), 2, options=every(12))
    shown, picked = pick(claim(path, claimed))
    assert_spread(shown, picked, 240)
    assert bool(picked.warning) == (claimed == 5000)


@pytest.mark.usefixtures("either_way")
def test_a_short_video_that_claims_to_be_long_is_picked_exactly(write_video, tmp_path):
    path = write_video(tmp_path / "a.mkv", numbered(88), options=GROUPS)
    assert pick(claim(path, 5000))[0] == list(range(5, 88, 11))


@pytest.mark.usefixtures("either_way")
def test_a_long_video_s_jump_is_closed(write_video, tmp_path):
    stamps = [*range(120), *range(1500, 1620)]
    path = write_video(tmp_path / "a.mkv", numbered(240), 2, options=every(12), stamps=stamps)
    assert_spread(*pick(path), 240)


@pytest.mark.usefixtures("either_way")
def test_a_long_video_that_is_cut_off_after_its_index(write_video, tmp_path):
    source = write_video(tmp_path / "a.mov", numbered(240), 2, "mjpeg", "yuvj420p")
    path = tmp_path / "cut.mov"
    with av.open(source) as old, av.open(path, "w", options={"movflags": "faststart"}) as new:
        stream = new.add_stream_from_template(old.streams.video[0])
        for packet in list(old.demux())[:-1]:
            packet.stream = stream
            new.mux(packet)
    with av.open(path) as container:
        os.truncate(path, list(container.demux())[160].pos)
    shown, picked = pick(path)
    assert_spread(shown, picked, 160)
    assert "80.0 of 120.0" in picked.warning


@pytest.mark.usefixtures("either_way")
def test_a_long_video_whose_keyframes_do_not_decode_alone(write_video, tmp_path):
    options = {"x264-params": "intra-refresh=1:keyint=10:scenecut=0"}
    assert_spread(*pick(write_video(tmp_path / "a.mkv", numbered(240), 2, options=options)), 240)


def test_the_size_may_change_part_way(write_video, tmp_path):
    one = write_video(tmp_path / "1.ts", numbered(88)[:44])
    two = write_video(tmp_path / "2.ts", numbered(88)[44:].repeat(3, 1).repeat(2, 2))
    (tmp_path / "a.ts").write_bytes(one.read_bytes() + two.read_bytes())
    assert pick(tmp_path / "a.ts")[0] == list(range(5, 88, 11))


def test_real_files_from_phones_browsers_and_broadcasts(shared):
    for path in sorted(set((shared / "data/odd").iterdir()) - {shared / "data/odd/README.md"}):
        if "audio_only" in path.name:
            with pytest.raises(VideoError, match="only sound"):
                pick(path)
            continue
        _, picked = pick(path)
        assert picked.warning is None, path
        assert 0.1 < picked.end < 30, path
        assert picked.channels["v"].times[-1] > 0.7 * picked.end, path
