"""Nouns only in one channel, verbs only in the other, and a third word that needs both."""

import numpy as np
import pytest

from vidtell.data import read_captions
from vidtell.features.store import FeatureStore
from vidtell.model.folder import load_model

RECIPE = """
[model]
hidden = 64
pathway = 64
attention = 16
embedding = 32
[training]
epochs = 40
validations = 1
rate = 0.01
noise = 0.2
"""
NOUN, VERB, PLACE = 1, 3, 4


@pytest.fixture
def trained(run, toy_world, tmp_path):
    """Each place's accuracy on unseen clips, and the captions."""

    data = toy_world(tmp_path, clips=600)

    def train(fusion, seed=0):
        (tmp_path / "recipe.toml").write_text(RECIPE)
        options = ("--fusion", fusion, "--seed", seed, "-o", tmp_path / f"run{seed}")
        assert run("train", tmp_path / "recipe.toml", *data, *options).code == 0
        truth = read_captions([tmp_path / "captions.csv"]).select("test").references()
        with FeatureStore(tmp_path / "store") as store:
            captions = list(
                load_model(tmp_path / f"run{seed}").caption(store[clip] for clip in truth)
            )
        said = np.array([caption.text.split() for caption in captions])
        return (said == np.array([true.split() for (true,) in truth.values()])).mean(0), captions

    return train


@pytest.mark.parametrize("seed", [0, 1, 2])
def test_tddf_learns_all_three_and_selects_the_right_channel_unguided(trained, seed):
    accuracy, captions = trained("tddf", seed)
    assert accuracy.min() >= 0.95
    for place, channel in ((NOUN, "appearance"), (VERB, "motion")):
        selections = [caption.words[place].pathways for caption in captions]
        assert np.mean([max(s, key=s.get) == channel for s in selections]) >= 0.9


@pytest.mark.parametrize(
    ("fusion", "known", "hidden"), [("appearance", NOUN, VERB), ("motion", VERB, NOUN)]
)
def test_one_channel_fails_where_it_must(trained, fusion, known, hidden):
    accuracy, _ = trained(fusion)
    assert accuracy[known] >= 0.95
    assert accuracy[hidden] < 0.35  # chance is a sixth
    assert accuracy[PLACE] < 0.65  # chance is a half
