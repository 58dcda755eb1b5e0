"""Merging files, splits, lists, mappings and predictions."""

import os
import subprocess
import sys

import pytest

from vidtell.data import read_captions, read_ids, read_mapping, read_predictions

SPLIT = "video,split,caption\na,Train,w\nb,validate,x\nc,test,y\nd,test,z\n"


def splits_of(captions):
    return {name: clip.split for name, clip in captions.clips.items()}


def test_import_is_light():
    code = "import sys, vidtell.data; print({'torch', 'numpy'} & set(sys.modules))"
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    assert (
        subprocess.check_output([sys.executable, "-c", code], env=environment).strip() == b"set()"
    )


def test_files_of_different_formats_merge(write):
    table = write("a.csv", SPLIT)
    captions = read_captions([table, write("b.json", {"a.mp4": "w", "e": "v"}), table])
    assert splits_of(captions) == {"a": "train", "b": "val", "c": "test", "d": "test", "e": None}
    assert captions.clips["a"].captions == ("w", "w")
    assert "1 clip that an earlier file has too: 'a'" in captions.notes[0]


def test_split_lists_assign_clips_and_whole_videos(write, refusal):
    path = write("c.csv", "video,start,end,caption\na,0,1,x\na,1,2,y\nb,,,z\nc,,,w\n")
    lists = {"train": write("train.txt", "a.mp4\ngone\n"), "dev": write("dev.txt", "b\n")}
    captions = read_captions([path], splits=lists)
    assert splits_of(captions) == {"a_0_1": "train", "a_1_2": "train", "b": "val", "c": None}
    assert "no captions for 1 of 2 clips: 'gone'" in captions.notes[0]
    message = refusal(read_captions, [path], splits={"test": write("t.txt", "video7\n")})
    assert "'video7'" in message and "'a_0_1'" in message


def test_clip_in_two_splits_is_refused(write, refusal):
    table, listing = write("a.csv", SPLIT), write("list.txt", "a\n")
    for paths, lists in [
        ([write("b.csv", SPLIT + "a,test,v\n")], None),
        ([table, write("c.csv", "video,split,caption\na.avi,test,v\n")], None),
        ([table], {"test": listing}),
        ([write("d.json", {"a": "w"})], {"train": listing, "test": listing}),
    ]:
        message = refusal(read_captions, paths, splits=lists)
        assert "'a' is in two splits, 'train'" in message and "'test'" in message


def test_select(write, refusal):
    captions = read_captions([write("a.csv", SPLIT)])
    assert captions.select("Validation").references() == {"b": ("x",)}
    assert list(captions.select(ids=["d.mp4", "a"]).clips) == ["a", "d"]
    assert list(captions.select("test", ["d"]).clips) == ["d"]
    assert "'extra' is empty; the captions have 'train'" in refusal(captions.select, "extra")
    assert "no captions for 1 listed clip: 'q'" in refusal(captions.select, ids=["a", "q"])
    assert "outside the split 'test': 'a'" in refusal(captions.select, "test", ["a", "c"])
    assert "name no splits" in refusal(read_captions([write("b.json", {"a": "w"})]).select, "test")


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("l.txt", "\ufeff# held out\r\n-a\r\n\r\nmy clip.mp4\r\n7\r\n-a"),
        ("l.csv", 'video_id\n\'-a,\n""\n"my clip"\n7.0\n'),
        ("l.csv", "key,video_id,sentence\nk0,-a,x\nk1,my clip,y\nk2,7,z\n"),
        ("l.csv", "Held out\n\nVideo ID\n-a\nmy clip\n7\n"),
        ("l.json", ["-a", "my clip", 7]),
    ],
)
def test_lists(write, name, content):
    assert read_ids(write(name, content)) == ["-a", "my clip", "7"]


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ("video\n", "lists no clips"),
        ("#NAME?\na\n", "line 1"),
        ("a\n#NAME?\n", "line 2"),
        ("a\tx\n", "line 1: 'a\\tx' is not one id"),
    ],
)
def test_bad_lists(write, refusal, content, words):
    assert words in refusal(read_ids, write("l.txt", content))


@pytest.mark.parametrize(
    "content",
    [
        "-a vid1\r\nb  vid2\r\n",
        "-a.avi,vid1\n,\nb,vid2\n",
        "-a\tvid1\nb\tvid2",
        {"-a": "vid1", "b": "vid2"},
    ],
)
def test_mappings(write, content):
    mapping = write("m.txt", content)
    assert read_mapping(mapping) == {"vid1": "-a", "vid2": "b"}
    captions = read_captions([write("c.txt", "vid1 x\nvid2 y\n")], mapping)
    assert captions.select(ids=["vid1"]).references() == {"-a": ("x",)}
    assert read_predictions(write("p.json", {"vid2": "z"}), mapping) == {"b": "z"}


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ("a v1\nb v1\n", "line 2: 'v1' stands for both"),
        ("1 0\n2 1\n", "both columns"),
        ("a\n", "pair"),
    ],
)
def test_bad_mappings(write, refusal, content, words):
    assert words in refusal(read_mapping, write("m.txt", content))


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("p.json", {"-a": "=x", "2019/b": ["y"], "7": ""}),
        (
            "p.json",
            [
                {"image_id": "-a", "caption": "=x"},
                {"image_id": "2019/b", "caption": "y"},
                {"image_id": 7, "caption": None},
            ],
        ),
        ("p.csv", "video,reference,prediction\n-a,r,=x\n2019\\b.mp4,r,y\n7,r,\n"),
        (
            "p.csv",
            "video,id,start,end,caption,confidence\r\n'-a.avi,'-a,0,2.5,'=x,0.5\r\n"
            "clips/2019/b.mp4,2019/b,0,3,y,0.5\r\n7.png,7,0,0,,0.1\r\n",
        ),
        (
            "p.jsonl",
            '{"video": "c/-a.avi", "id": "-a", "start": 0, "end": 2.5, "caption": "=x"}\n'
            '{"video": "c/2019/b.mp4", "id": "2019/b", "start": 0, "end": 3, "caption": "y"}\n'
            '{"video": "c/7.mp4", "id": "7", "start": 0, "end": 1, "caption": ""}\n',
        ),
    ],
)
def test_predictions(write, name, content):
    assert read_predictions(write(name, content)) == {"-a": "=x", "2019/b": "y", "7": ""}


@pytest.mark.parametrize(
    ("name", "content", "words"),
    [
        ("p.json", '{"a": "x", "b": "y", "a": "x"}', "'a' more than once"),
        ("p.json", {"a": ["x", "y"], "b": "y"}, "more than one prediction for 'a';"),
        ("p.csv", "video,caption\na,x\nb,y\na.mp4,x\n", "more than one prediction for 'a';"),
        ("p.csv", "video,id,start,end,caption\na.mp4,a,0,1,x\na.mp4,a,1,2,y\n", "--no-scenes"),
        (
            "p.csv",
            "video,id,start,end,caption,confidence\nc/-a.avi,#NAME?,0,1,x,1\n",
            "line 2: the id is '#NAME?'",
        ),
        ("p.csv", "video,caption\na,#NAME?\n", "the prediction for 'a'"),
        ("p.json", [], "no predictions"),
    ],
)
def test_bad_predictions(write, refusal, name, content, words):
    assert words in refusal(read_predictions, write(name, content))


def test_corrected_output_serves_as_captions(write):
    path = write(
        "c.csv",
        "video,id,start,end,caption,confidence\n"
        "c/a.mp4,a,0,9,x,1\nc/b.mp4,b,0,4,y,1\nc/b.mp4,b,4,8,z,1\n",
    )
    assert read_captions([path]).references() == {"a": ("x",), "b_0_4": ("y",), "b_4_8": ("z",)}
