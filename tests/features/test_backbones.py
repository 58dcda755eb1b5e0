"""The default backbones, with their real weights, against plain transformers."""

import numpy as np
import pytest
import torch
from transformers import AutoImageProcessor, SiglipVisionModel, XCLIPModel

from vidtell.features.backbones import load_backbones
from vidtell.features.spec import DEFAULT_FEATURES, SIGLIP, XCLIP
from vidtell.hardware import choose_hardware


def plain(model_class, channel, pictures):
    model, report = model_class.from_pretrained(
        channel.backbone, revision=channel.revision, output_loading_info=True
    )
    assert not report["missing_keys"]
    processor = AutoImageProcessor.from_pretrained(channel.backbone, revision=channel.revision)
    [pixels] = processor(list(pictures), return_tensors="pt").values()
    return model, pixels.view(-1, 3, 224, 224)


@torch.inference_mode()
def test_siglip(default_backbones, waves):
    pictures = waves(1, 224, 224)
    model, pixels = plain(SiglipVisionModel, SIGLIP, pictures)
    [vectors] = default_backbones["appearance"]([pictures])
    assert vectors.shape == (1, SIGLIP.width)
    np.testing.assert_allclose(vectors, model(pixels).pooler_output, rtol=2e-3, atol=2e-3)


@torch.inference_mode()
def test_xclip(default_backbones, waves):
    pictures = waves(8, 224, 224)
    model, pixels = plain(XCLIPModel, XCLIP, pictures)
    wanted = model.visual_projection(model.vision_model(pixels).pooler_output)
    [vectors] = default_backbones["motion"]([pictures])
    assert vectors.shape == (8, XCLIP.width)
    np.testing.assert_allclose(vectors, wanted, rtol=2e-3, atol=2e-3)


def test_a_clip_does_not_depend_on_its_batch(default_backbones, waves):
    motion = default_backbones["motion"]
    clips = [waves(length, 224, 224, seed) for seed, length in enumerate((2, 1, 2))]
    for clip, together in zip(clips, motion(clips), strict=True):
        np.testing.assert_allclose(together, motion([clip])[0], rtol=2e-3, atol=2e-3)


def test_a_motion_step_sees_the_rest_of_its_clip(default_backbones, waves):
    first, second, other = (waves(1, 224, 224, seed)[0] for seed in range(3))
    one, two = default_backbones["motion"]([np.stack([first, second]), np.stack([first, other])])
    assert np.abs(one[0] - two[0]).max() > 0.01


@pytest.mark.skipif(
    torch.backends.cpu.get_cpu_capability() not in ("AVX2", "AVX512"), reason="needs x86"
)
def test_int8_is_near_float32_and_independent_of_the_batch(default_backbones, waves, cosines):
    clips = [waves(1, 224, 224, seed) for seed in range(2)]
    for name, backbone in load_backbones(DEFAULT_FEATURES, choose_hardware("cpu", "int8")).items():
        [alone], [wanted] = backbone(clips[:1]), default_backbones[name](clips[:1])
        assert 0.95 < cosines(alone, wanted).min() < 1 - 1e-5
        assert cosines(backbone(clips)[0], alone).min() > 0.995
