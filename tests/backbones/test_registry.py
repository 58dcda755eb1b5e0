"""A new backbone is one module and one line of registration."""

import numpy as np
import pytest
import torch

from vidtell import backbones, features
from vidtell.backbones import registry
from vidtell.backbones.choice import FeatureChoice
from vidtell.backbones.loading import load_backbones
from vidtell.backbones.spec import XCLIP
from vidtell.errors import VidtellError

MODULE = """
import torch
from vidtell.backbones.networks import Network
from vidtell.backbones.spec import Extracted

class Colours(Network):
    preset = Extracted(backbone="colours", revision="", network="colours", width=3, frames=5,
                       phase=0.5, size=8, mean=(0, 0, 0), std=(1, 1, 1), files=())
    whole_clips = True
    passes = []

    def __init__(self, channel, weights):
        super().__init__(channel, weights)
        self.gain = torch.nn.Parameter(torch.load(weights))

    def embed(self, pixels):
        self.passes.append(pixels.shape[0] * pixels.shape[1])
        return self.gain * pixels.flatten(0, 1).mean((2, 3))
"""


@pytest.fixture
def options(tmp_path, monkeypatch):
    (tmp_path / "colours.py").write_text(MODULE)
    monkeypatch.setattr(backbones, "__path__", [*backbones.__path__, str(tmp_path)])
    monkeypatch.setitem(registry.MOTION, "colours", "colours:Colours")
    torch.save(torch.tensor(255.0), tmp_path / "gain")
    return {"motion": "colours", "motion_weights": tmp_path / "gain"}


def test_it_fills_a_store(options, tmp_path, write_video):
    video = write_video(tmp_path / "a.mp4", np.full((9, 32, 32, 3), (200, 90, 30), np.uint8))
    features.extract(video, tmp_path / "store", appearance_steps=1, **options)
    with features.FeatureStore(tmp_path / "store") as store:
        FeatureChoice(appearance_steps=1, **options).require(store.spec, "the store")
        np.testing.assert_allclose(store["a"].tracks["motion"].vectors, [[200, 90, 30]] * 5, atol=3)


@pytest.mark.parametrize("whole_clips", [True, False])
def test_any_number_of_clips_of_any_lengths_go_in_bounded_passes(
    options, exact, monkeypatch, whole_clips
):
    network = registry.find_network("colours")
    monkeypatch.setattr(network, "whole_clips", whole_clips)
    monkeypatch.setattr(network, "passes", [])
    channel = FeatureChoice(**options).resolve()["motion"]
    backbone = load_backbones({"any name": channel}, exact)["any name"]
    random = np.random.default_rng(0)
    clips = [
        random.integers(256, size=(n, 8, 8, 3), dtype=np.uint8) for n in random.integers(1, 9, 300)
    ]
    for clip, vectors in zip(clips, backbone(clips), strict=True):
        np.testing.assert_allclose(vectors, clip.mean((1, 2)), rtol=1e-3)
    assert 8 < max(network.passes) <= 16 * exact.backbone_batch
    assert backbone([]) == []


def test_an_unknown_network_is_refused_by_name(exact):
    with pytest.raises(VidtellError, match="no backbone 'i3d'"):
        load_backbones({"motion": XCLIP.model_copy(update={"network": "i3d"})}, exact)
