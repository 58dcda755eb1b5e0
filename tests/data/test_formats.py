"""The layouts of JSON files and of the benchmarks."""

import pytest

from vidtell.data import Clip, read_captions, segment_id

EXPECTED = {"1": ("x", "x"), "b": ("y",)}
RECORDS = [
    {"video": 1, "caption": "x"},
    {"video": 1.0, "caption": "x"},
    {"video": "b", "caption": "y"},
]
LAYOUTS = {
    "ids": {"1": ["x", "x"], "b": "y"},
    "records": RECORDS,
    "wrapped records": {"version": 2, "entries": RECORDS},
    "wrapped ids": {"version": "2", "results": {"1": ["x", "x"], "b": ["y"]}},
    "ids of records": {
        "1": [{"id": 5, "caption": "x"}] * 2,
        "b": {"image_id": "b", "caption": "y"},
    },
    "labels": [{"caption": ["x", "x"], "id": "1.avi"}, {"caption": ["y"], "id": "b.avi"}],
    "COCO": {
        "info": {"description": "a set"},
        "images": [{"id": 1, "file_name": "001.jpg"}, {"id": "b"}],
        "annotations": [
            {"image_id": "b", "id": 1, "caption": "y"},
            {"image_id": 1, "id": 2, "caption": "x"},
            {"image_id": 1, "id": 3, "caption": "x"},
        ],
    },
    "lines": '{"video": 1, "caption": ["x", "x"]}\r\n\r\n{"video": "b", "caption": "y"}\r\n',
}
BROKEN = {
    "doubled key": ('{"a": "x", "b": "y", "a": "z"}', "'a' more than once"),
    "trailing comma": ('{\n"a": "x",}', "line 2"),
    "cut-off line": ('{"video": "a", "caption": "x"}\n{"video": "b", "cap', "line 2"),
    "line without text": ('{"video": "a", "caption": "x"}\n\n{"video": "b"}', "line 3: has no"),
    "number for a caption": ({"a": "x", "b": 3}, "at 'b': 3 is not a caption"),
    "list for an id": ([{"video": ["a"], "caption": "x"}], "item 1: only a caption may be a list"),
    "no ids": (["x", "y"], "item 1: 'x' is not an object"),
    "unknown fields": ([{"film": "a", "words": "x"}], "'film', 'words'"),
    "uneven segments": (
        {"v": {"timestamps": [[0, 1]], "sentences": []}},
        "at 'v': 'timestamps' needs",
    ),
    "empty": ({}, "no captions"),
    "deep": ("[" * 100_000, "limit of 32 levels"),
}


@pytest.mark.parametrize("kind", LAYOUTS)
def test_layouts_agree(write, kind):
    captions = read_captions([write("c.json", LAYOUTS[kind])])
    assert list(captions.references().items()) == list(EXPECTED.items())
    assert all(clip.video == clip.id for clip in captions.clips.values())


@pytest.mark.parametrize("kind", BROKEN)
def test_broken_json_is_refused_with_its_cause(write, refusal, kind):
    content, words = BROKEN[kind]
    assert words in refusal(read_captions, [write("c.json", content)])


def test_one_line_of_json_lines(write):
    path = write("c.jsonl", {"video": "a", "caption": "x"})
    assert read_captions([path]).references() == {"a": ("x",)}


def test_splits_as_keys(write):
    path = write("c.json", {"train": RECORDS, "validation": {"c": "z"}})
    splits = {name: clip.split for name, clip in read_captions([path]).clips.items()}
    assert splits == {"1": "train", "b": "train", "c": "val"}


def test_msrvtt_clips_are_already_cut(write):
    video = {
        "id": 0,
        "video_id": "video0",
        "category": 3,
        "url": "https://www.youtube.com/watch?v=abcdefghijk",
        "start time": 5.5,
        "end time": 9,
        "split": "validate",
    }
    sentence = {"sen_id": 7, "video_id": "video0", "caption": "x"}
    published = read_captions([write("a.json", {"videos": [video], "sentences": [sentence]})])
    assert published.clips == {
        "video0": Clip("video0", "video0", ("x",), "val", None, None, "abcdefghijk")
    }
    flat = read_captions([write("b.json", [video | sentence])])
    assert flat.references() == {"video0": ("x",)}


def test_msvd_corpus_counts_other_languages_and_empty_rows(write):
    path = write(
        "corpus.csv",
        "VideoID,Start,End,WorkerID,Language,Description\n"
        "-abc,5,15,1,English,x\n-abc,5,15,2,German,Ein Bär\n-abc,5,15,2,Hindi,भालू\n"
        "-abc,5,15,3,English,\n-abc,20,25,3,English,y\n",
    )
    captions = read_captions([path])
    assert captions.clips["-abc_5_15"] == Clip(
        "-abc_5_15", "-abc_5_15", ("x",), None, None, None, "-abc"
    )
    assert list(captions.clips) == ["-abc_5_15", "-abc_20_25"]
    assert "2 captions in languages other than English" in captions.notes[0]
    assert "1 caption with no text" in captions.notes[1]
    assert read_captions([path], language="hi").references() == {"-abc_5_15": ("भालू",)}


def test_vatex_languages(write, refusal):
    name = "abcdefghijk_000010_000020"
    path = write("v.json", [{"videoID": name, "enCap": ["x", "y"], "chCap": ["一只熊"]}])
    english = read_captions([path]).clips[name]
    assert (english.captions, english.source) == (("x", "y"), "abcdefghijk")
    assert read_captions([path], language="Chinese").references() == {name: ("一只熊",)}
    assert "only in 'english', 'chinese'" in refusal(read_captions, [path], language="fr")


def test_a_files_only_language_is_kept(write):
    path = write("c.csv", "video,language,caption\na,de,Ein Bär\n")
    assert read_captions([path]).references() == {"a": ("Ein Bär",)}


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("c.json", {"v": {"timestamps": [[0, 4.14], [4.14, 75]], "sentences": ["x", " y"]}}),
        (
            "c.json",
            {"v": [{"timestamp": [0, 4.14], "text": "x"}, {"timestamp": [4.14, 75], "text": "y"}]},
        ),
        ("c.csv", "id,video,start,end,caption\n1,v.mp4,0.0,4.140,x\n2,v.mp4,4.14,7.5E+01,y\n"),
        ("c.csv", "Video;Start (s);End (s);Caption\nv;0;4,14;x\nv;00:00:04,140;1:15;y\n"),
    ],
)
def test_segments(write, name, content):
    assert read_captions([write(name, content)]).clips == {
        segment_id("v", 0, 4.14): Clip("v_0_4.14", "v", ("x",), None, 0, 4.14, "v"),
        segment_id("v", 4.14, 75): Clip("v_4.14_75", "v", ("y",), None, 4.14, 75, "v"),
    }


def test_unusable_rows_are_counted(write):
    path = write("c.csv", "video,start,end,caption\na,,,x\na,,,#NAME?\nb,9,3,y\n")
    captions = read_captions([path])
    assert captions.references() == {"a": ("x",)}
    assert "1 caption lost to a spreadsheet formula ('a')" in captions.notes[0]
    assert "out of order ('b')" in captions.notes[1]


@pytest.mark.parametrize(
    ("name", "clips", "captions"),
    [
        ("msvd/captions.csv", 1970, 80835),
        ("msrvtt/test_videodatainfo.json", 2990, 59800),
        ("formats/msvd_corpus_test.csv", 670, 27768),
        ("formats/msvd_val_coco.json", 100, 4291),
        ("formats/testing_label.json", 100, 1674),
        ("formats/activitynet_val_2.json", 17031, 17031),
    ],
)
def test_published_files(shared, name, clips, captions):
    references = read_captions([shared / "data" / name]).references()
    assert (len(references), sum(map(len, references.values()))) == (clips, captions)


def test_published_descriptions_agree_through_the_mapping(shared):
    folder = shared / "data" / "formats"
    options = {"mapping": folder / "youtube_mapping.txt"}
    options["splits"] = {"val": folder / "msvd_val_list.txt"}
    by_name = read_captions([folder / "msvd_descriptions_val.txt"], **options)
    by_number = read_captions([folder / "sents_val_lc_nopunc.txt"], **options)
    assert by_name.clips == by_number.clips
    assert len(by_number.select("val").clips) == 100
