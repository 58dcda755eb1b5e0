"""Describing videos by scene, with the fast model and the real backbones."""

import os
import signal
import subprocess
from itertools import pairwise

import av
import numpy as np
import pytest

import vidtell
from vidtell.captioner import join_repeats
from vidtell.features.extractor import Source


@pytest.fixture(scope="module")
def captioner():
    with vidtell.load("fast") as loaded:
        yield loaded


@pytest.fixture(scope="module")
def pictures(samples):
    def first(name):
        with av.open(samples / name) as container:
            return next(container.decode(video=0)).to_ndarray(width=160, height=120, format="rgb24")

    return first("carphone_pristine.mp4"), first("bikes.mp4")


def test_a_long_video_gets_a_caption_for_each_scene(captioner, pictures, write_video, tmp_path):
    face, street = pictures
    frames = [face] * 14 + [street] * 100 + [face] * 10
    path, told = write_video(tmp_path / "a.mp4", frames, 1, options={"qp": "0"}), []
    description = captioner.describe(path, progress=lambda *seconds: told.append(seconds))
    one, two, three = description.captions
    assert description.split and one.video == path
    assert [(each.start, each.end) for each in (one, two, three)] == [
        (0, 14),
        (14, 114),
        (114, 124),
    ]
    assert one.text == three.text != two.text
    assert all(14 <= time < 114 for time in two.times["motion"])
    assert (told[0], told[-1]) == ((0, 124), (124, 124))
    assert all(before <= after for before, after in pairwise(told))


def test_results_keep_their_order_and_videos_are_taken_as_needed(
    captioner, pictures, write_video, tmp_path
):
    path = write_video(tmp_path / "a.mp4", pictures[:1])
    videos = iter([tmp_path / "missing.mp4", path, *[path] * 99])
    results = captioner.describe_many(videos, scenes=True)
    assert "no such file" in next(results).cause
    assert next(results).captions == (captioner.caption(path),)
    assert len(list(videos)) > 50
    with pytest.raises(TypeError, match="a list of videos"):
        next(captioner.describe_many("a.mp4"))


def kill_decoders():
    listing = subprocess.check_output(["ps", "-Aww", "-o", "pid=,ppid=,args="], text=True)
    for pid, parent, command in (line.split(maxsplit=2) for line in listing.splitlines()):
        if int(parent) == os.getpid() and "vidtell.video.worker" in command:
            os.kill(int(pid), signal.SIGKILL)


def test_a_crash_part_way_fails_that_video_alone(captioner, pictures, write_video, tmp_path):
    long = write_video(tmp_path / "long.mp4", np.repeat(pictures * 30, 2, axis=0), 1)
    short = write_video(tmp_path / "short.mp4", pictures[:1])
    killed = []

    def kill_once(*_):
        if not killed:
            killed.append(True)
            kill_decoders()

    error, after = captioner.describe_many([long, short], scenes=True, progress=kill_once)
    assert error.path == long and "crashed" in error.cause
    assert [caption.video for caption in after.captions] == [short]

    spans = [Source(long, (start, start + 1)) for start in range(20)]
    results = captioner.extractor.extract([*spans, Source(short)])
    next(results)
    kill_decoders()
    *middle, last = results
    assert len(middle) == 19 and "crashed" in middle[-1].cause
    assert last.end == 0.1


def test_only_neighbours_with_the_same_words_are_joined():
    def scene(text, start, end, warning=None):
        return vidtell.Caption(text, (), start / 100, start, end, {}, warning)

    scenes = [scene("A", 0, 2), scene("A", 2, 9), scene("A", 9, 12, "short"), scene("B", 12, 14)]
    joined, *rest = join_repeats([*scenes, scene("A", 14, 20)])
    assert (joined.start, joined.end, joined.confidence, joined.warning) == (0, 12, 0.02, "short")
    assert [caption.text for caption in rest] == ["B", "A"]
