"""Any transformers or timm image model as the appearance channel."""

import json
import re
import shutil

import numpy as np
import pytest
import torch
import transformers as tf
from PIL import Image
from safetensors.torch import load_file, save_file

from vidtell.backbones.choice import FeatureChoice
from vidtell.backbones.loading import load_backbones
from vidtell.errors import VidtellError
from vidtell.features.extractor import Extractor, Source

TINY = {"hidden_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2, "image_size": 32}


def choose(name):
    return FeatureChoice(appearance=str(name), motion="none").resolve()


@pytest.fixture
def vit(tmp_path):
    """A folder with a classifier, which has no pooling layer."""
    torch.manual_seed(0)
    model = tf.ViTForImageClassification(tf.ViTConfig(**TINY, intermediate_size=16)).eval()
    model.save_pretrained(tmp_path / "vit")
    tf.ViTImageProcessor(size=32).save_pretrained(tmp_path / "vit")
    return tmp_path / "vit", model


@pytest.mark.parametrize(
    ("name", "width", "side"),
    [
        ("facebook/dinov2-small", 384, 256),
        ("microsoft/resnet-50", 2048, 256),
        ("timm/resnet18.a1_in1k", 512, 235),
    ],
)
@torch.inference_mode()
def test_real_models_match_their_own_library(
    name, width, side, tmp_path, waves, write_video, exact, cosines
):
    pictures = waves(1, 270, 480)
    if name.startswith("timm/"):
        timm = pytest.importorskip("timm")
        model = timm.create_model(f"hf-hub:{name}", pretrained=True, num_classes=0).eval()
        transform = timm.data.create_transform(**timm.data.resolve_model_data_config(model))
        wanted = model(transform(Image.fromarray(pictures[0]))[None])
    else:
        inputs = tf.AutoImageProcessor.from_pretrained(name)(pictures[0], return_tensors="pt")
        wanted = tf.AutoModel.from_pretrained(name)(**inputs).pooler_output.flatten(1)

    spec = choose(name)
    channel = spec["appearance"]
    assert (channel.width, channel.canvas, channel.resize) == (width, (side, side), "proportional")
    assert re.fullmatch("[0-9a-f]{40}", channel.revision)
    video = write_video(tmp_path / "a.mkv", pictures, codec="ffv1", pix_fmt="bgr0")
    [features] = Extractor(spec, exact).extract([Source(video)])
    assert cosines(features.tracks["appearance"].vectors, wanted).min() > 0.995


@torch.inference_mode()
def test_a_folder_is_known_by_its_content_and_found_after_it_is_gone(vit, tmp_path, waves, exact):
    folder, model = vit
    spec = choose(folder)
    moved = folder.rename(tmp_path / "elsewhere")
    assert choose(moved) == spec
    FeatureChoice(appearance=str(moved), motion="none").require(spec, "the store")
    shutil.rmtree(moved)

    pictures = waves(40, 32, 32)  # more than one pass
    [vectors] = load_backbones(spec, exact)["appearance"]([pictures])
    pixels = torch.from_numpy(pictures).permute(0, 3, 1, 2) / 127.5 - 1
    np.testing.assert_allclose(vectors, model.vit(pixels).last_hidden_state[:, 0], atol=3e-3)


def test_retrained_weights_are_another_backbone(vit):
    folder, model = vit
    spec = choose(folder)
    model.vit.layernorm.bias.data += 1
    model.save_pretrained(folder)
    with pytest.raises(VidtellError, match=spec["appearance"].revision):
        FeatureChoice(appearance=str(folder), motion="none").require(spec, "the store")


def test_the_older_form_of_weights_is_read(vit):
    folder, _ = vit
    torch.save(load_file(folder / "model.safetensors"), folder / "pytorch_model.bin")
    (folder / "model.safetensors").unlink()
    assert "pytorch_model.bin" in choose(folder)["appearance"].files


def test_a_model_without_a_pooled_output_is_averaged_with_nothing_masked(tmp_path, waves, exact):
    tf.ViTMAEModel(tf.ViTMAEConfig(**TINY, intermediate_size=16)).save_pretrained(tmp_path / "mae")
    tf.ViTImageProcessor(size=32).save_pretrained(tmp_path / "mae")
    backbone = load_backbones(choose(tmp_path / "mae"), exact)["appearance"]
    vectors = np.concatenate(backbone([waves(1, 32, 32)] * 6))
    assert vectors.shape == (6, 16)
    assert np.ptp(vectors, axis=0).max() < 3e-3


def test_missing_weights_are_not_made_up(vit):
    folder, _ = vit
    tensors = load_file(folder / "model.safetensors")
    del tensors["vit.layernorm.weight"]
    save_file(tensors, folder / "model.safetensors")
    with pytest.raises(VidtellError, match=r"no weights for layernorm\.weight"):
        choose(folder)


def test_preprocessing_that_cannot_be_reproduced_is_refused(vit):
    folder, _ = vit
    tf.MobileViTImageProcessor(size=36, crop_size=32).save_pretrained(folder)  # it swaps colours
    with pytest.raises(VidtellError, match="more than a resize"):
        choose(folder)


def test_a_text_model_or_an_empty_folder_is_refused_in_one_line(vit, tmp_path, weights_home):
    folder, _ = vit
    (folder / "preprocessor_config.json").unlink()
    (folder / "config.json").write_text(json.dumps({"model_type": "bert"}))
    for path, cause in ((folder, "not a usable image model"), (tmp_path, "not a model")):
        with pytest.raises(VidtellError, match=cause) as refusal:
            choose(path)
        assert "\n" not in str(refusal.value)
    assert not weights_home.exists()
