"""Stores, a model and a killed run that release 0.2.0 wrote, in float32 on one thread.

`expected.json` has what that release read from them, and the logs of its own runs of the recipes.
`finished` has styles, a lexicon and a word predictor. Its three clips' captions are model-labelled.
"""

import hashlib
import json
import shutil
from pathlib import Path

import numpy as np
import pytest

import vidtell
from vidtell.features import extract
from vidtell.features.store import FeatureStore
from vidtell.model.folder import load_model

FOLDER = Path(__file__).parent / "format-1"
EXPECTED = json.loads((FOLDER / "expected.json").read_text())
HARDWARE = {"device": "cpu", "precision": "float32"}
TOY = {"captions": "toy.csv", "features": "toy-store", **HARDWARE}
SAMPLES = {"captions": "samples.csv", "features": "samples-store", **HARDWARE}


@pytest.fixture(autouse=True)
def copied(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(FOLDER, tmp_path / "copy"))
    monkeypatch.setattr("vidtell.training.objective.has_bfloat16", lambda device: False)


def logged(name):
    """A recorded log, to its four decimals and the rounding of another processor."""
    return [pytest.approx(row, rel=2e-4, abs=2e-4) for row in EXPECTED["logs"][name]]


@pytest.mark.parametrize("name", EXPECTED["stores"])
def test_a_store_has_the_same_vectors_and_times(name):
    digest = hashlib.sha256()
    with FeatureStore(Path(name)) as store:
        for id_, clip in sorted(store.items()):
            digest.update(json.dumps([id_, float(clip.start), float(clip.end)]).encode())
            for channel, track in sorted(clip.tracks.items()):
                digest.update(channel.encode())
                for values in (track.vectors, track.times):
                    digest.update(np.asarray(values, "<f8").tobytes())
    assert digest.hexdigest() == EXPECTED["stores"][name]


def test_a_store_knows_its_videos_again(samples):
    summary = extract(samples, "samples-store")
    assert (summary.added, summary.existing, summary.failed) == (0, 3, {})


@pytest.mark.parametrize("style", ["detailed", "brief"])
def test_a_model_gives_the_same_captions_and_confidences(style):
    model, expected = load_model("finished"), EXPECTED["captions"][style]
    with FeatureStore(Path("samples-store")) as store:
        captions = list(model.caption([store[id_] for id_ in expected], style=style))
    for caption, old in zip(captions, expected.values(), strict=True):
        assert caption.text == old["text"]
        numbers = [caption.confidence, *(word.probability for word in caption.words)]
        numbers += [word.pathways["motion"] for word in caption.words]
        recorded = [old["confidence"], *old["probabilities"], *old["motion"]]
        assert numbers == pytest.approx(recorded, abs=1e-4)


def test_a_finished_run_stays_finished(capfd):
    before = Path("finished/weights.safetensors").read_bytes()
    vidtell.train("finished.toml", output="finished", verbose=True, **SAMPLES)
    assert "already finished" in capfd.readouterr().err
    assert Path("finished/weights.safetensors").read_bytes() == before


def test_a_killed_run_resumes_with_the_defaults_that_it_began_with(capfd):
    run = vidtell.train("killed.toml", output="killed", verbose=True, **TOY)
    assert "Resuming from step 100 of 120" in capfd.readouterr().err
    assert run.log == logged("unbroken")
    assert json.loads(Path("killed/run.json").read_text())["recipe"]["loss"]["balance"] == 0.3


def test_a_killed_run_can_be_fine_tuned():
    run = vidtell.train({"training": {"epochs": 1}}, from_="killed", output="next", **TOY)
    assert run.log[0]["likelihood"] < EXPECTED["logs"]["unbroken"][0]["likelihood"] / 2


def test_a_seed_gives_the_same_losses():
    assert vidtell.train("losses.toml", output="run", **TOY).log == logged("losses")


def test_a_seed_gives_the_same_rewards_in_fine_tuning():
    run = vidtell.train("reward.toml", from_="finished", output="run", **SAMPLES)
    assert run.log == logged("reward")
