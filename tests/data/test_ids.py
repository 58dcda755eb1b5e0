import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from vidtell.data import match_ids, segment_id


@pytest.mark.parametrize(
    ("wanted", "available"),
    [
        ("-a_1_2.AVI", "-a_1_2"),
        ("a.b", "a.b.mp4"),
        ("7", "007"),
        ("7.0", "7"),
        ("2019\\beach.mp4", "2019/beach"),
        ("café", "cafe\u0301"),
        ("clips/a.mp4", "a"),
        ("a", "clips/a"),
    ],
)
def test_spellings_match(wanted, available):
    assert match_ids([wanted, "absent"], ["other", available]) == {wanted: available}


@pytest.mark.parametrize(
    ("wanted", "available"),
    [("vid1", "video1"), ("1", "video1"), ("a", "A"), ("a.1", "a"), ("2019/a", "2020/a")],
)
def test_nothing_is_guessed(refusal, wanted, available):
    message = refusal(match_ids, [wanted], [available])
    assert repr(wanted) in message and repr(available) in message and "--mapping" in message


@pytest.mark.parametrize(
    ("wanted", "available"),
    [(["a"], ["x/a", "y/a"]), (["x/a", "y/a"], ["a"]), (["7"], ["07", "007"])],
)
def test_ambiguity_is_an_error(refusal, wanted, available):
    assert "ambiguous" in refusal(match_ids, wanted, available)


def test_closer_match_wins():
    assert match_ids(["a", "x/a"], ["a"]) == {"a": "a"}
    assert match_ids(["/d/x/a", "/d/a"], ["a", "x/a"]) == {"/d/x/a": "x/a", "/d/a": "a"}


def test_mapping_applies_to_both_sides():
    assert match_ids(["a", "vid2"], ["vid1", "b"], {"vid1": "a", "vid2": "b"}) == {
        "a": "vid1",
        "vid2": "b",
    }


@settings(derandomize=True, deadline=None, max_examples=50)
@given(st.sets(st.text("ab0/_-", min_size=1), min_size=1), st.sampled_from(["", ".mp4", ".MOV"]))
def test_every_file_matches_its_own_id(names, extension):
    pairs = {name + extension: name for name in names}
    assert match_ids(pairs, sorted(names)) == pairs


@settings(derandomize=True, deadline=None, max_examples=50)
@given(st.integers(0, 10**7), st.integers(0, 10**7))
def test_segment_id_keeps_every_millisecond(start, end):
    times = segment_id("v", start / 1000, end / 1000).split("_")[1:]
    assert [round(float(time) * 1000) for time in times] == [start, end]
