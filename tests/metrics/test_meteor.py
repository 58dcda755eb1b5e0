import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from vidtell.errors import VidtellError
from vidtell.metrics import tokenize
from vidtell.metrics.meteor import scoring
from vidtell.metrics.meteor.matchers import stem
from vidtell.metrics.meteor.normalise import normalise
from vidtell.metrics.meteor.scoring import meteor, meteor_statistics

WORDS = ["a", "the", "man", "guy", "men", "dog", "dogs", "is", "plays", "playing", "in", "of"]
sentences = st.lists(st.sampled_from(WORDS), max_size=8).map(" ".join)

# As Snowball 2.2 stems them. Snowball 3 differs on the first line.
STEMS = """
    adding:ad evening:even pasting:past organized:organ university:univers emergency:emerg
    skies:sky dying:die news:news herrings:herring ties:tie cries:cri gas:gas gaps:gap kisses:kiss
    agreed:agre feed:feed hoping:hope hopping:hop sing:sing saying:say happy:happi yes:yes
    generously:generous hopefulness:hope electrical:electr adoption:adopt controlling:control
    biology:biolog talkative:talkat communicate:communic dog's:dog"""


@pytest.mark.parametrize("pair", STEMS.split())
def test_stems_are_the_old_snowball_ones(pair):
    word, expected = pair.split(":")
    assert stem(word) == expected


@pytest.mark.parametrize(
    ("tokens", "words"),
    [
        ("a girl 's x-ray is n't here", "a girl ' s x ray is n 't here"),
        ("w-x-y-z his/her 9:15 <s>", "w x-y z his / her 9 : 15 < s >"),
        ("-lrb- 2,500 p.m. -rrb-", "-lrb- 2,500 pm -rrb-"),
        ("dr. lee vs. 3 etc.", "dr. lee vs. 3 etc ."),
        ("1\xa01/2 你好", "1 1 / 2 你 好"),
    ],
)
def test_normalisation(tokens, words):
    assert normalise(tokens) == words.split()


def test_the_limit_counts_the_words_that_meteor_aligns():
    assert len(normalise("字" * 1000)) == 1000
    with pytest.raises(VidtellError, match="limit of 1,000 words"):
        normalise("字" * 1001)


@settings(derandomize=True, deadline=None, max_examples=30)
@given(sentences, st.lists(sentences, min_size=1, max_size=12))
def test_skipping_references_never_loses_the_best(tables, prediction, references):
    alone = meteor_statistics([prediction] * len(references), [[r] for r in references], tables)
    (together,) = meteor_statistics([prediction], [references], tables)
    assert together.tolist() == alone[np.argmax(meteor(alone))].tolist()


def test_batches_give_the_same_scores(tables, recorded, monkeypatch):
    monkeypatch.setattr(scoring, "_BATCH", 300)
    predictions = [tokenize(text) for text in recorded.predictions.values()]
    references = [list(map(tokenize, texts)) for texts in recorded.references.values()]
    expected = [scores["meteor"] for scores in recorded.per_clip.values()]
    assert meteor(meteor_statistics(predictions, references, tables)) == pytest.approx(expected)
