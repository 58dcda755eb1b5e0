"""Training, evaluating and comparing from Python, with a user's own fusion and channels."""

import json
import subprocess
import sys

import numpy as np
import pytest
import torch

import vidtell
from vidtell.features.clip import ClipFeatures
from vidtell.features.store import FeatureStore
from vidtell.model.folder import load_model, save_model
from vidtell.nn import DynamicFusion, register_fusion

SIZES = {"hidden": 32, "pathway": 32, "attention": 8, "embedding": 16}
RECIPE = {"model": SIZES, "training": {"rate": 0.02, "epochs": 20, "validations": 1}}


class Blind(DynamicFusion):
    """Sees no motion, so it cannot know the toy world's verbs for sure."""

    calls = 0

    def forward(self, channels, state):
        Blind.calls += 1
        return super().forward([channels[0], 0 * channels[1]], state)


class Product(torch.nn.Module):
    def __init__(self, channel_widths, state_width, width):
        super().__init__()
        self.layers = torch.nn.ModuleList(torch.nn.Linear(w, width) for w in channel_widths)

    def forward(self, channels, state):
        first, second = (layer(c).tanh() for layer, c in zip(self.layers, channels, strict=True))
        return first + second + first * second


@pytest.fixture
def data(toy_world, tmp_path):
    _, captions, _, features = toy_world(tmp_path)
    return {"captions": str(captions), "features": str(features)}


@pytest.fixture(autouse=True)
def registry(monkeypatch):
    monkeypatch.setattr("vidtell.nn.registry._systems", dict(vidtell.nn.registry._systems))


def test_the_functions_take_strings_return_results_and_print_nothing(data, tmp_path, capfd):
    run = vidtell.train(RECIPE, output=str(tmp_path / "run"), **data)
    assert run.log[-1]["likelihood"] > 0
    evaluation = vidtell.evaluate(model=run, **data)
    assert evaluation.scores.corpus["cider"] > 3
    assert len(evaluation.predictions) == 20
    further = vidtell.train(
        {"training": {"epochs": 1}}, from_=run, output=tmp_path / "next", **data
    )
    assert load_model(further).architecture.hidden == 32
    comparison = vidtell.compare(RECIPE, systems=["tddf"], seeds=[0], output=tmp_path / "c", **data)
    assert comparison.predictions["tddf"][0] == evaluation.predictions
    assert capfd.readouterr() == ("", "")


def test_a_registered_fusions_forward_runs_and_has_its_row(data, tmp_path):
    register_fusion("blind", Blind)
    register_fusion("product", Product)
    names = ["tddf", "blind", "product"]
    comparison = vidtell.compare(RECIPE, systems=names, seeds=[0], output=tmp_path / "c", **data)
    assert all(f"| `{name}` |" in str(comparison) for name in names)
    assert comparison.table["product"]["cider"].mean > 300

    model, before = load_model(tmp_path / "c/blind/seed-0"), Blind.calls
    with FeatureStore(tmp_path / "store") as store:
        (caption,) = model.caption([store["clip1"]])
    assert Blind.calls > before
    assert list(caption.words[0].pathways) == ["appearance", "motion", "correlation"]


def test_a_subclass_that_changes_nothing_computes_what_tddf_does(tiny):
    register_fusion("same", type("Same", (DynamicFusion,), {}))
    logits = []
    for name in ("tddf", "same"):
        decoder, inputs = tiny(0, fusion=name, lexicon=True)
        memory, rows = decoder.encode(inputs), torch.arange(3)
        logits.append(decoder.step(memory, memory.initial_state, rows, rows, rows)[0])
    torch.testing.assert_close(*logits)


def test_a_fusion_of_the_wrong_width_is_named(data, tmp_path):
    register_fusion("narrow", lambda widths, state, width: Product(widths, state, 3))
    with pytest.raises(vidtell.VidtellError, match=r"'narrow' must return \(rows, 32\)"):
        vidtell.train(RECIPE, fusion="narrow", output=tmp_path / "run", **data)


@pytest.mark.parametrize("name", ["tddf", "TDDF", "../up", ""])
def test_names_that_would_mislead_are_refused(name):
    with pytest.raises(vidtell.VidtellError):
        register_fusion(name, Blind)


def test_a_patched_model_is_not_saved_as_plain_tddf(data, tmp_path):
    model = load_model(vidtell.train(RECIPE, output=tmp_path / "run", **data))
    model.decoder.fusion = Blind([24, 24], 32, 32)
    with pytest.raises(vidtell.VidtellError, match="would load as tddf"):
        save_model(model, tmp_path)


def test_the_command_finds_an_entry_point_and_refuses_the_model_without_it(run, data, tmp_path):
    package = tmp_path / "site/gated-1.dist-info"
    package.mkdir(parents=True)
    (package / "METADATA").write_text("Metadata-Version: 2.1\nName: gated\nVersion: 1\n")
    (package / "entry_points.txt").write_text("[vidtell.fusions]\ngated = gated:Gated\n")
    (package.parent / "gated.py").write_text(
        "from vidtell.nn import DynamicFusion\nclass Gated(DynamicFusion): pass\n"
    )
    (tmp_path / "r.toml").write_text("[training]\nepochs = 1\nvalidations = 1")
    options = [f"--{name}={path}" for name, path in data.items()]
    command = ["train", tmp_path / "r.toml", *options, "--fusion", "gated", "-o", tmp_path / "run"]
    subprocess.run([sys.executable, "-m", "vidtell", *command], cwd=package.parent, check=True)
    config = json.loads((tmp_path / "run/model.json").read_text())
    assert config["architecture"]["fusion"] == "gated"
    refused = run("evaluate", *options, "--model", tmp_path / "run")
    assert (refused.code, "fusion 'gated' is not registered" in refused.err) == (2, True)


def test_any_number_of_channels_with_any_names(data, tmp_path):
    names = {"picture": "appearance", "flow": "motion", "sound": "motion"}
    with FeatureStore(tmp_path / "store") as two:
        spec = {name: two.spec[source] for name, source in names.items()}
        clips = {
            id_: ClipFeatures(0, 0, {name: clip.tracks[old] for name, old in names.items()})
            for id_, clip in two.items()
        }
        with FeatureStore.create(tmp_path / "three", spec) as three:
            three.put_many((id_, clip, two.origin(id_)) for id_, clip in clips.items())
    data["features"] = tmp_path / "three"
    run = vidtell.train(RECIPE, output=tmp_path / "run", **data)
    assert vidtell.evaluate(model=run, **data).scores.corpus["cider"] > 3
    (caption,) = load_model(run).caption([clips["clip1"]])
    assert list(caption.words[0].pathways) == [*names, "correlation"]
    assert np.isclose(sum(caption.words[0].pathways.values()), 1)
