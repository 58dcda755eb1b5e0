import numpy as np
import pytest
from huggingface_hub import try_to_load_from_cache

from vidtell.metrics import identified, score
from vidtell.metrics.identified import Identifier


def embed(texts):
    return np.array([text.split() for text in texts], np.float64)


@pytest.mark.parametrize("batch", [2, 128])
def test_a_clip_is_the_direction_of_its_references_unit_vectors(monkeypatch, batch):
    monkeypatch.setattr(identified, "_BATCH", batch)
    # Raw means would put the first clip on the x axis; unscaled sums would favour the second.
    identifier = Identifier([["100 0", "0 1"], ["1 0"] * 9, ["-1 0"]], embed)
    assert identifier.score(["3 2", "5 1", "-1 0"]).tolist() == [1, 1, 1]
    assert identifier.score(["5 1", "3 2", "-1 0"]).tolist() == [0, 0, 1]


def test_the_encoder_goes_by_meaning():
    if not try_to_load_from_cache(identified.ENCODER, "config.json", revision=identified._REVISION):
        pytest.skip("the sentence encoder is not cached")
    references = {"a": ["a puppy barks"], "b": ["someone fries eggs"], "c": ["a jet takes off"]}
    predictions = {"a": "the dog is loud", "b": "cooking breakfast", "c": "a hound howls"}
    scores = score(predictions, references, meteor=False, identified=True)
    assert [scores.per_clip[clip]["identified"] for clip in "abc"] == [1, 1, 0]
    assert scores.corpus["identified"] == pytest.approx(2 / 3)
