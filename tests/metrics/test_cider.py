import math
from collections import Counter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from vidtell.errors import VidtellError
from vidtell.metrics import Cider


def by_the_formula(caption, own, clips):
    def grams(text, n):
        words = text.split()
        return Counter(tuple(words[at : at + n]) for at in range(len(words) - n + 1))

    def weights(text, n):
        return {
            gram: count * math.log(len(clips) / max(1, frequency(gram)))
            for gram, count in grams(text, n).items()
        }

    def frequency(gram):
        return sum(any(gram in grams(text, len(gram)) for text in clip) for clip in clips)

    total = 0
    for reference in own:
        gap = grams(caption, 2).total() - grams(reference, 2).total()
        for n in range(1, 5):
            ours, theirs = weights(caption, n), weights(reference, n)
            shared = sum(min(ours.get(gram, 0), weight) * weight for gram, weight in theirs.items())
            if norms := math.hypot(*ours.values()) * math.hypot(*theirs.values()):
                total += shared / norms * math.exp(-(gap**2) / 72)
    return 10 * total / 4 / len(own)


def sentences(words):
    return st.lists(st.sampled_from(words), max_size=7).map(" ".join)


@settings(derandomize=True, deadline=None)
@given(
    st.lists(st.lists(sentences("abcd"), min_size=1, max_size=3), min_size=2, max_size=4),
    st.lists(st.tuples(st.sampled_from([0, 1]), sentences("abcxy")), max_size=5),
)
def test_any_samples_score_as_the_formula_says(clips, samples):
    scores = Cider(dict(enumerate(clips))).score([i for i, _ in samples], [c for _, c in samples])
    expected = [by_the_formula(caption, clips[clip], clips) for clip, caption in samples]
    assert scores.tolist() == pytest.approx(expected, abs=1e-9)


def test_a_repeated_id_keeps_the_whole_corpus_frequencies(recorded):
    ids = ["clip1", "clip0", "clip1"]
    scores = Cider(recorded.references).score(ids, [recorded.predictions[i] for i in ids])
    assert scores.tolist() == pytest.approx([recorded.per_clip[i]["cider"] for i in ids], abs=1e-9)


def test_refuses_one_clip_and_unknown_ids(recorded):
    with pytest.raises(VidtellError, match="more than one clip"):
        Cider({"a": ["a heron"]})
    with pytest.raises(VidtellError, match="'other'"):
        Cider(recorded.references).score(["other"], ["a heron"])
