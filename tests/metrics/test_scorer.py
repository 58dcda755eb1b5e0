import json
import subprocess
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from vidtell.errors import VidtellError
from vidtell.metrics import METRICS, Scorer, score

COCO_NAMES = ["Bleu_1", "Bleu_2", "Bleu_3", "Bleu_4", "METEOR", "ROUGE_L", "CIDEr"]
REFERENCES = {"a": ["a heron waits", "a bird stands"], "b": ["a ferry leaves"]}
PREDICTIONS = {"a": "a heron stands", "b": "a boat leaves"}


def test_matches_the_recorded_scores(tables, recorded):
    scores = score(recorded.predictions, recorded.references)
    assert scores.corpus == pytest.approx(recorded.corpus, abs=1e-9)
    for clip, expected in recorded.per_clip.items():
        assert scores.per_clip[clip] == pytest.approx(expected, abs=1e-9), clip


@pytest.mark.parametrize("name", ["msvd_test_scn", "msrvtt_val_salstm", "activitynet_paragraphs_a"])
def test_matches_the_coco_scorer_on_benchmarks(tables, shared, name):
    predictions, references, expected = (
        json.loads((shared / f"metrics/golden/{name}.{part}.json").read_text("utf-8"))
        for part in ("predictions", "references", "scores")
    )
    scores = score(predictions, references)
    assert scores.per_clip.keys() == expected["per_clip"].keys()
    pairs = [(scores.per_clip[clip], theirs) for clip, theirs in expected["per_clip"].items()]
    for ours, theirs in [(scores.corpus, expected["corpus"]), *pairs]:
        assert [ours[metric] for metric in METRICS] == pytest.approx(
            [theirs[metric] for metric in COCO_NAMES], abs=1e-9
        )


def test_the_order_of_clips_changes_nothing(recorded):
    backwards = dict(reversed(recorded.references.items()))
    scores = score(recorded.predictions, recorded.references, meteor=False)
    assert score(recorded.predictions, backwards, meteor=False) == scores


def test_a_scorer_keeps_nothing_of_an_earlier_system(tables):
    scorer = Scorer(REFERENCES)
    scorer.score({"a": "unheard of words", "b": "a heron"})
    assert scorer.score(PREDICTIONS) == score(PREDICTIONS, REFERENCES)


def test_the_signature_follows_the_references_and_not_their_names():
    def signature(references):
        return Scorer(references, meteor=False).signature

    renamed = {"z": ["A bird stands.", "a heron waits"], "y": ["a ferry leaves"]}
    regrouped = {"a": ["a heron waits"], "b": ["a bird stands", "a ferry leaves"]}
    assert signature(REFERENCES) == signature(renamed) != signature(regrouped)


def test_one_clip_has_no_cider_and_no_intervals():
    scores = score({"a": "a heron waits"}, {"a": REFERENCES["a"]}, meteor=False, identified=True)
    assert scores.corpus["cider"] is scores.corpus["identified"] is None
    assert scores.corpus["rouge_l"] == 1
    assert not scores.intervals
    assert "CIDEr needs more" in scores.notes[0]


def test_distinct_captions_are_counted_after_tokenizing():
    predictions = {"a": "A man talks.", "b": "a man talks", "c": "a man talks", "d": "rain"}
    assert score(predictions, dict.fromkeys("abcd", ("x",)), meteor=False).distinct == 0.5


@pytest.mark.parametrize(
    ("caption", "warning"), [("...", "no words in"), ("一只苍鹭站在水里", "no spaces between")]
)
def test_predictions_that_cannot_score_are_named(caption, warning):
    (note,) = score(PREDICTIONS | {"b": caption}, REFERENCES, meteor=False).notes
    assert warning in note and "'b'" in note


@pytest.mark.parametrize(
    ("predictions", "references", "message"),
    [
        ({}, {}, "no clips"),
        ({"a": "x"}, REFERENCES, "no prediction: 'b'"),
        (PREDICTIONS | {"c": "x"}, REFERENCES, "no references: 'c'"),
        (PREDICTIONS, REFERENCES | {"b": []}, "no references: 'b'"),
        (PREDICTIONS, REFERENCES | {"b": None}, "no references: 'b'"),
        (PREDICTIONS, REFERENCES | {"b": "a ferry"}, "list of strings.*'b'"),
        (PREDICTIONS, REFERENCES | {"b": [None]}, "list of strings.*'b'"),
        (PREDICTIONS | {"b": ["x"]}, REFERENCES, "one string: 'b'"),
        (PREDICTIONS | {"b": "a " * 1001}, REFERENCES, "'b'.*limit of 1,000 words"),
        (PREDICTIONS, REFERENCES | {"b": ["<a" * 5001]}, "'b'.*10,000 characters"),
    ],
)
def test_bad_input_is_refused_by_name(predictions, references, message):
    with pytest.raises(VidtellError, match=message):
        score(predictions, references, meteor=False)


captions = st.text("ab .'é<\r", max_size=8) | st.text(max_size=8)


@settings(derandomize=True, deadline=None, max_examples=40)
@given(st.lists(st.tuples(captions, st.lists(captions, min_size=1, max_size=3)), min_size=2))
def test_any_captions_give_scores_in_range(tables, clips):
    predictions, references = (dict(enumerate(side)) for side in zip(*clips, strict=True))
    scores = score(predictions, references)
    for row in (scores.corpus, *scores.per_clip.values()):
        assert all(0 <= row[name] <= (10 if name == "cider" else 1) + 1e-9 for name in METRICS)


def test_scoring_imports_no_torch():
    program = (
        "import sys; from vidtell.metrics import score;"
        "score({1: 'a', 2: 'b'}, {1: ['a'], 2: ['b']}, meteor=False);"
        "sys.exit('torch' in sys.modules)"
    )
    subprocess.run([sys.executable, "-c", program], check=True)
