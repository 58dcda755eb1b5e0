"""Ids, times and sources come from a table's own columns, never from the look of an id."""

import csv
import io
import json

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from vidtell.data import Clip, align, read_captions, read_ids, read_predictions
from vidtell.errors import VidtellError
from vidtell.schema import Document

OUTPUT = "video,id,start,end,caption,confidence\n"
properties = settings(
    derandomize=True,
    deadline=None,
    max_examples=60,
    suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow],
)


@pytest.fixture
def clips(write):
    return lambda content, name="c.csv": [*read_captions(str(write(name, content))).clips.values()]


@properties
@given(
    video=st.sampled_from(["003", "interview01", "mv89psg6zh4", "camera_east_20240101_1200"]),
    extras=st.sets(st.sampled_from(["id", "confidence", "url", "category", "worker_id", "score"])),
    language=st.booleans(),
    times=st.sampled_from([("start", "end"), ("start_time", "end_time"), ()]),
    order=st.randoms(use_true_random=False),
    as_json=st.booleans(),
)
def test_unrelated_columns_and_the_look_of_an_id_change_nothing(
    clips, video, extras, language, times, order, as_json
):
    row = {"video_id": video, "description": "x"} | dict(zip(times, (0, 5), strict=False))
    row |= dict.fromkeys(sorted(extras), 1) | ({"language": "English"} if language else {})
    row = dict(order.sample(list(row.items()), len(row)))
    text = io.StringIO()
    csv.writer(text).writerows([row, row.values()])
    name, span = (f"{video}_0_5", (0, 5)) if times else (video, (None, None))
    found = clips([row], "c.json") if as_json else clips(text.getvalue())
    assert found == [Clip(name, video, ("x",), None, *span, video)]


@pytest.mark.parametrize(
    "content",
    [
        "id,video,caption,confidence\n1,003.mp4,x,0.9\n",
        "video,id,caption,confidence\n003.mp4,1,x,0.9\n",
    ],
)
def test_a_row_number_is_not_an_id(write, clips, content):
    assert [clip.video for clip in clips(content)] == ["003"]
    assert read_predictions(write("p.csv", content)) == {"003": "x"}


def test_the_only_scene_left_of_a_video_keeps_its_times(write, clips):
    content = OUTPUT + "f/film.mkv,film,600,612,x,1\nf/a.mp4,a,0,12,y,1\nf/b.png,b.png,0,0,z,1\n"
    assert [(clip.id, clip.video, clip.start, clip.end) for clip in clips(content)] == [
        ("film_600_612", "film", 600, 612),
        ("a", "a", 0, 12),
        ("b.png", "b.png", None, None),
    ]
    captions = read_captions([write("c.csv", content)])
    assert align({"a": "y"}, captions, ids=["a"]).references == {"a": ("y",)}


def test_output_as_an_array_with_more_fields(write):
    row = {"video": "store", "id": "a_1_2", "start": 1, "end": 2, "caption": "x", "confidence": 1}
    path = write("p.json", [row | {"camera": "static"}])
    assert read_predictions(str(path)) == {"a_1_2": "x"}


@pytest.mark.parametrize(
    "names", ["timestamp_start,timestamp_end", "Start Timestamp,End Timestamp", "time_begin,stop"]
)
def test_other_names_for_times_are_read(clips, names):
    (clip,) = clips(f"video,{names},caption\na,1,0:02,x\n")
    assert (clip.start, clip.end) == (1, 2)


@pytest.mark.parametrize(
    "names", ["start_ms,end_ms", "frame_start,frame_end", "in,out", "from,to", "tc_in,tc_out"]
)
def test_times_that_are_not_read_are_named(write, names):
    (note,) = read_captions([write("c.csv", f"video,{names},caption\na,1,2,x\n")]).notes
    assert note.endswith("did not read " + ", ".join(map(repr, names.split(","))))


def test_sources(write, clips):
    content = "video,Source,caption\na,film.mkv,x\na,,y\nb,film,x\nfilm,,x\nc,,x\n"
    assert [clip.source for clip in clips(content)] == ["film", "film", "film", "c"]
    varying = read_captions([write("c.csv", "video,source,caption\na,me,x\na,you,y\nb,me,z\n")])
    assert [clip.source for clip in varying.clips.values()] == ["a", "b"]
    assert varying.notes[0].endswith("did not read 'source'")


@pytest.mark.parametrize(
    "header",
    [
        "VideoID,Start,End,WorkerID,Source,AnnotationTime,Language,Description\n",
        "Video ID,Start,End,Worker ID,Source,Annotation Time,Language,Description\n",
    ],
)
def test_msvds_corpus(write, clips, refusal, header):
    (clip,) = clips(header + "abc,5.0,1.5E+01,1,clean,9,English,x\n")
    assert clip == Clip("abc_5_15", "abc_5_15", ("x",), None, None, None, "abc")
    for row, cause in ("abc,,15", "'' is not a time"), ("#NAME?,5,15", "the id is '#NAME?"):
        path = write("c.csv", f"{header}{row},1,clean,9,English,x\n")
        assert f"line 2: {cause}" in refusal(read_captions, [path])


def test_a_video_that_msrvtts_list_puts_in_two_splits_is_refused(write, refusal):
    videos = [{"video_id": "a", "split": split} for split in ("train", "test")]
    path = write("c.json", {"videos": videos, "sentences": [{"video_id": "a", "caption": "x"}]})
    assert "two splits" in refusal(read_captions, [path])


@pytest.mark.parametrize(
    "content",
    [
        'video, caption\nbeach, "A dog runs\nparty, People dance\nzoo, A screen of 24"\n',
        'video;caption\nbeach; "A dog runs\nzoo; A screen of 24"\n',
        'video,caption\nbeach.mp4,"A dog runs\nzoo.mp4, A screen of 24"\n',
        'caption,video\n"A dog runs,beach\nA screen of 24",zoo\n',
        'video,caption,split\nbeach,"A dog runs,train\nzoo,A screen of 24",test\n',
    ],
)
def test_rows_swallowed_by_a_quote_are_refused(write, refusal, content):
    assert "line 2: a double quote" in refusal(read_captions, [write("c.csv", content)])


@pytest.mark.parametrize("caption", ["word " * 1001, "字" * 10_001, "word " * 50_000])
def test_an_overlong_caption_is_refused(write, refusal, caption):
    for path in write("c.csv", f"video,caption\na,{caption}\n"), write("c.json", {"a": caption}):
        assert "over the limit of" in refusal(read_captions, [path])
        assert "over the limit of" in refusal(read_predictions, path)


def test_the_longest_caption_is_read(clips):
    assert len(clips({"a": "word " * 1000}, "c.json")[0].captions[0].split()) == 1000


@pytest.mark.parametrize("depth", [33, 900, 100_000])
@pytest.mark.parametrize(("opening", "closing"), [("[", "]"), ('{"train":', "}")])
def test_deep_json_is_refused(write, refusal, depth, opening, closing):
    path = write("c.json", f'{opening * depth}"x"{closing * depth}')
    for read in (read_captions, read_predictions, read_ids, Document.read):
        assert "limit of 32 levels" in refusal(read, path)


KEYS = """video caption id videos sentences images annotations train results timestamps timestamp
video_id image_id videoID enCap start end url source split"""
values = st.recursive(
    st.sampled_from([None, True, 1, "", "a", "a.mp4"]),
    lambda inner: (
        st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(KEYS.split()), inner)
    ),
    max_leaves=8,
)


@settings(properties, max_examples=200)
@given(values)
def test_any_json_gives_captions_or_a_one_line_message(write, value):
    try:
        clips = read_captions([write("c.json", json.dumps(value))]).clips
    except VidtellError as error:
        assert len(str(error).splitlines()) == 1
    else:
        assert all(isinstance(text, str) for clip in clips.values() for text in clip.captions)
