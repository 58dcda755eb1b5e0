from functools import cache

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from vidtell.metrics.rouge import rouge_l

letters = st.text("abc", min_size=1, max_size=80)


@cache
def common(one, other):
    if not (one and other):
        return 0
    if one[0] == other[0]:
        return 1 + common(one[1:], other[1:])
    return max(common(one[1:], other), common(one, other[1:]))


@settings(derandomize=True, deadline=None)
@given(letters, st.lists(letters, min_size=1, max_size=3))
def test_agrees_with_the_plain_recursion(prediction, references):
    precision = max(common(prediction, text) / len(prediction) for text in references)
    recall = max(common(prediction, text) / len(text) for text in references)
    expected = precision and 2.44 * precision * recall / (recall + 1.44 * precision)
    assert rouge_l(" ".join(prediction), map(" ".join, references)) == pytest.approx(expected)
