"""Cuts and scenes, in real files whose shots are known."""

from itertools import pairwise

import av
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from vidtell.video import decoding
from vidtell.video.cuts import find_cuts
from vidtell.video.frames import Sample
from vidtell.video.scenes import SearchProgress, divide, send_video
from vidtell.video.spec import FrameSpec
from vidtell.video.timeline import Timeline, scan

CHANNELS = {
    "appearance": FrameSpec(frames=4, phase=0.25, size=32),
    "motion": FrameSpec(frames=8, phase=0.5, size=32),
}
LENGTHS = [47, 133, 29, 260, 71, 36]
STARTS = np.cumsum(LENGTHS)[:-1]
FIXED = {"g": "20", "sc_threshold": "0"}


def cuts_of(path, skim=False):
    return sorted(find_cuts(path, scan(path), skim, lambda share: None))


def split(path, scenes=True):
    sent = []
    send_video(path, sent.append, CHANNELS, scenes)
    return [[item for item in sent if isinstance(item, kind)] for kind in (Sample, SearchProgress)]


@pytest.mark.parametrize("skim", [False, True])
@pytest.mark.parametrize(
    ("name", "codec", "options"),
    [
        ("marked.mp4", "libx264", {"g": "100"}),
        ("fixed.ts", "libx264", FIXED),
        ("on-a-keyframe.mp4", "libx264", {"g": "47", "sc_threshold": "0"}),
        ("one-keyframe.mkv", "libx264", {"g": "9999", "sc_threshold": "0"}),
        ("refresh.mkv", "libx264", {"x264-params": "intra-refresh=1:keyint=20:scenecut=0"}),
        ("a.mpg", "mpeg2video", {"g": "12", "bf": "2"}),
        ("all-keyframes.avi", "ffv1", {"g": "1"}),
    ],
)
def test_cuts_are_found_wherever_the_keyframes_are(
    film, write_video, tmp_path, skim, name, codec, options
):
    path = write_video(tmp_path / name, film(LENGTHS), 25, codec, options=options)
    assert cuts_of(path, skim) == pytest.approx(STARTS, abs=8)


@pytest.mark.parametrize("options", [{"g": "100"}, FIXED])
def test_skimming_leaves_most_of_a_video_undecoded(
    film, write_video, tmp_path, monkeypatch, options
):
    path = write_video(tmp_path / "a.mp4", film(LENGTHS), 25, options=options)
    fed = []
    decode = decoding.decode_packets

    def counting(stream, packets):
        return decode(stream, (fed.append(1) or packet for packet in packets))

    monkeypatch.setattr(decoding, "decode_packets", counting)
    assert len(cuts_of(path, skim=True)) == len(STARTS)
    assert 0 < len(fed) < 0.4 * sum(LENGTHS)


def test_a_flash_is_not_a_cut(film, write_video, tmp_path):
    frames = film([100])
    frames[50] = 255
    assert cuts_of(write_video(tmp_path / "a.mp4", frames, 25)) == []


@settings(derandomize=True, max_examples=100, deadline=None)
@given(st.lists(st.sampled_from([0.04, 0.5, 3, 200]), min_size=1, max_size=200), st.data())
def test_scenes_tile_the_video_and_each_starts_with_a_frame(gaps, data):
    *times, duration = np.cumsum([0, *gaps])
    places = np.arange(len(times))
    timeline = Timeline(None, 0, duration, np.array(times), places, places, places)
    cuts = data.draw(st.dictionaries(st.sampled_from(places), st.floats(0.2, 1)))
    spans = divide(timeline, cuts)
    assert (spans[0][0], spans[-1][1]) == (0, duration)
    assert all(end == start for (_, end), (start, _) in pairwise(spans))
    assert {start for start, _ in spans} <= set(times)
    assert len(spans) == 1 or min(end - start for start, end in spans) > 0.99
    assert max(end - start for start, end in spans) <= 32 + max(gaps)


def test_a_slight_cut_needs_longer_scenes_than_a_clear_one():
    places = np.arange(300)
    timeline = Timeline(None, 0, 30, places / 10, places, places, places)
    assert divide(timeline, {30: 0.8, 60: 0.3, 200: 0.3}) == [(0, 3), (3, 20), (20, 30)]


def test_skimming_finds_a_cut_that_follows_a_keyframe_too_soon_for_another(
    film, write_video, tmp_path
):
    frames = film([70, 15, 110, 90, 45])
    path = write_video(tmp_path / "a.mp4", frames, 25, options={"g": "250", "keyint_min": "25"})
    assert 85 not in scan(path).keyframes
    assert cuts_of(path, skim=True) == pytest.approx([70, 85, 195, 285], abs=4)


def test_of_close_cuts_the_clearest_stands_and_a_long_shot_is_divided_evenly():
    places = np.arange(1000)
    timeline = Timeline(None, 0, 100, places / 10, places, places, places)
    cuts = {5: 0.9, 95: 0.7, 100: 0.8, 112: 0.5, 995: 0.9}
    assert divide(timeline, cuts) == [(0, 10), (10, 40), (40, 70), (70, 100)]


@pytest.mark.parametrize(("rate", "steps"), [(10, [8] * 6), (3, [2, 2, 2, 2, 4, 4, 4, 4, 2])])
def test_each_scene_s_frames_are_its_own_and_a_long_video_has_fewer(
    film, write_video, tmp_path, rate, steps
):
    frames = film(LENGTHS, height=32, width=32)
    samples, progress = split(write_video(tmp_path / "a.mp4", frames, rate))
    assert all(min(abs(each.start - start) for each in samples) < 0.2 for start in STARTS / rate)
    assert [len(picked.channels["motion"].times) for picked in samples] == steps
    for picked in samples:
        for view in picked.channels.values():
            assert picked.start <= view.times.min() and view.times.max() < picked.end
            originals = frames[np.round(view.times * rate).astype(int)]
            assert np.abs(view.pictures.astype(int) - originals).mean() < 6
        assert set(picked.channels["appearance"].times) <= set(picked.channels["motion"].times)
    done = [report.share for report in progress]
    assert done == sorted(done)
    assert (done[0], progress[0].duration) == (0, len(frames) / rate)


@pytest.mark.parametrize("lengths", [(12, 4), (4, 12), (5, 9, 4)])
def test_a_scene_of_several_shots_is_seen_through_its_longest(film, write_video, tmp_path, lengths):
    frames = film([2 * seconds for seconds in (29, 29, sum(lengths), 29, 29)])
    edges = 58 + np.cumsum([0, *lengths])
    for number, (start, end) in enumerate(pairwise(2 * edges)):
        if number % 2:  # another view of the same setting, which is too slight a cut for a scene
            frames[start:end] = frames[start:end, ::-1]
    options = {"x264-params": "scenecut=0:keyint=2"}
    path = write_video(tmp_path / "a.mp4", frames, 2, options=options)
    assert set(2 * edges) <= set(cuts_of(path))
    (scene,) = (picked for picked in split(path)[0] if picked.start == edges[0])
    longest = np.argmax(lengths)
    assert scene.end == edges[-1]
    for seen in scene.channels.values():
        assert edges[longest] <= seen.times.min() and seen.times.max() < edges[longest + 1]


@pytest.mark.parametrize(
    ("seconds", "scenes", "count"), [(120, None, 1), (121, None, 5), (121, False, 1), (31, True, 2)]
)
def test_a_video_over_two_minutes_is_split_unless_told(
    film, write_video, tmp_path, seconds, scenes, count
):
    samples, progress = split(write_video(tmp_path / "a.mp4", film([seconds]), 1), scenes)
    assert (len(samples), bool(progress)) == (count, count > 1)


def test_a_single_frame_is_a_scene(film, write_video, tmp_path):
    (picked,), _ = split(write_video(tmp_path / "a.mp4", film([1])))
    assert (picked.start, picked.end) == (0, 0.1)


def test_scenes_stop_where_frames_stop_decoding(film, write_video, tmp_path):
    path = write_video(tmp_path / "a.mov", film([40, 40, 400]), codec="png", pix_fmt="rgb24")
    data = bytearray(path.read_bytes())
    with av.open(path) as container:
        for packet in list(container.demux())[100:-1]:
            data[packet.pos : packet.pos + packet.size] = bytes(packet.size)
    path.write_bytes(data)
    samples, _ = split(path)
    assert [picked.end for picked in samples] == pytest.approx([4, 8, 10], abs=0.15)
    assert "10.0 of 48.0" in samples[-1].warning
