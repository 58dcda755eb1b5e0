import pytest

from vidtell.data import align, read_captions, read_ids, read_predictions


@pytest.fixture
def split(write):
    rows = "video,split,caption\na,train,w\nb,test,x\nc,test,y\nd,test,z\n"
    return read_captions([write("c.csv", rows)])


@pytest.fixture
def plain(write):
    return read_captions([write("c.json", {"a": "w", "b": "x"})])


def test_whole_split_in_the_references_order(split):
    aligned = align({"d.mp4": "3", "clips/c": "2", "b": "1"}, split)
    assert list(aligned.predictions.items()) == [("b", "1"), ("c", "2"), ("d", "3")]
    assert list(aligned.references.items()) == [("b", ("x",)), ("c", ("y",)), ("d", ("z",))]
    assert aligned.notes == ("scored 3 of 3 test clips",)


@pytest.mark.parametrize("name", [None, "test"])
def test_part_of_a_split_says_so(split, name):
    aligned = align({"b": "1", "d": "3"}, split, name)
    assert aligned.notes == ("scored 2 of 3 test clips; no prediction for 'c'",)


def test_known_predictions_outside_the_choice_are_left_out(split):
    aligned = align({"a": "0", "b": "1", "c": "2"}, split, ids=["b"])
    assert aligned.predictions == {"b": "1"}
    assert aligned.notes == (
        "left out 2 predictions outside the chosen clips: 'a', 'c'",
        "scored 1 of 3 test clips",
    )


def test_mixed_splits_and_empty_predictions_are_named(split):
    notes = align({"a": "0", "b": "1", "c": ""}, split).notes
    assert "mixes splits ('a'" in notes[-2]
    assert notes[-1] == "scored 1 empty prediction: 'c'"


def test_missing_predictions(split, plain, refusal):
    assert align({"a": "0", "b": "1"}, plain).notes == ()
    assert "1 clip: 'b'; add them, or to score a subset" in refusal(align, {"a": "0"}, plain)
    assert "1 clip: 'c'" in refusal(align, {"b": "1"}, split, ids=["b", "c"])
    assert "3 clips: 'b', 'c', 'd'" in refusal(align, {"a": "0"}, split, "test")


def test_extra_doubled_and_unrelated_predictions(plain, refusal):
    assert "no references for 1 prediction: 'q'" in refusal(align, dict.fromkeys("abq", ""), plain)
    assert "'a', 'a.mp4'" in refusal(align, {"a": "", "a.mp4": "", "b": ""}, plain)
    message = refusal(align, {"vid1": "0"}, plain)
    assert "predictions have ids like 'vid1'" in message
    assert "references have ids like 'a'" in message


def test_coco_clips_go_by_their_id_or_their_file(write):
    document = {
        "images": [{"id": 0, "file_name": "1.mp4"}, {"id": 1, "file_name": "2.mp4"}],
        "annotations": [{"image_id": 0, "caption": "x"}, {"image_id": 1, "caption": "y"}],
    }
    captions = read_captions([write("c.json", document)])
    assert [clip.video for clip in captions.clips.values()] == ["1", "2"]
    for predictions in ({"0": "p", "1": "q"}, {"1": "p", "2": "q"}):
        assert align(predictions, captions).predictions == {"0": "p", "1": "q"}


def test_published_predictions_on_a_listed_part(shared):
    data = shared / "data"
    captions = read_captions([data / "msvd/captions.csv"])
    predictions = read_predictions(data / "peers/msvd_scn.json")
    assert align(predictions, captions).notes == ("scored 670 of 670 test clips",)
    listed = align(predictions, captions, ids=read_ids(data / "msvd/test.txt"))
    assert listed.notes[-1] == "scored 144 of 670 test clips"
