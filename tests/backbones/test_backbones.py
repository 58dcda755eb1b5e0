"""The default backbones, with their real weights, against plain transformers."""

import os
import subprocess
import sys

import numpy as np
import pytest
import torch
from huggingface_hub.constants import HF_HUB_CACHE
from platformdirs import user_cache_path
from tokenizers import Tokenizer
from transformers import AutoImageProcessor, AutoModel, SiglipVisionModel, XCLIPModel

import vidtell
from vidtell.backbones.export_cache import NO_TELEMETRY
from vidtell.backbones.loading import load_backbones
from vidtell.backbones.spec import DEFAULT_FEATURES, SIGLIP, XCLIP, Imported
from vidtell.backbones.text_towers import embed_words, require_text_towers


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


@pytest.fixture(scope="module")
def int8_backbones(int8):
    return load_backbones(DEFAULT_FEATURES, int8)


@pytest.mark.parametrize(("name", "steps"), [("appearance", 2), ("motion", 1), ("motion", 5)])
def test_int8_is_near_float32_and_the_same_in_any_batch(
    default_backbones, int8_backbones, waves, cosines, name, steps
):
    clip, backbone = waves(steps, 224, 224), int8_backbones[name]
    [alone], [wanted] = backbone([clip]), default_backbones[name]([clip])
    assert 0.96 < cosines(alone, wanted).min() < 1 - 1e-5
    np.testing.assert_array_equal(backbone([waves(1, 224, 224, seed=1), clip])[1], alone)


def test_flat_pictures_give_sound_vectors(default_backbones, int8_backbones, cosines):
    clip = np.stack([np.full((224, 224, 3), level, np.uint8) for level in (0, 255)])
    for name, backbone in int8_backbones.items():
        assert cosines(backbone([clip]), default_backbones[name]([clip])).min() > 0.95


def test_with_no_cache_int8_goes_on_in_float32(
    default_backbones, int8, waves, tmp_path, monkeypatch, caplog
):
    (tmp_path / "file").touch()
    monkeypatch.setattr(
        "vidtell.backbones.export_cache._folder", lambda: tmp_path / "file" / "cache"
    )
    clips = [waves(2, 224, 224)]
    vectors = load_backbones({"motion": XCLIP}, int8)["motion"](clips)
    np.testing.assert_array_equal(vectors, default_backbones["motion"](clips))
    [message] = caplog.messages
    assert "Cannot prepare" in message and str(tmp_path) in message


@pytest.mark.parametrize("channel", [SIGLIP, XCLIP], ids=["siglip", "xclip"])
@torch.inference_mode()
def test_words_match_the_whole_model(channel, exact, int8, cosines):
    words = ["dog", "xylophonist", "running"]
    (folder,) = require_text_towers([channel, Imported(backbone="flow", width=5)])
    tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
    tokenizer.enable_padding(length=64, pad_id=1)
    tokens = torch.tensor([word.ids for word in tokenizer.encode_batch(words)])
    wanted = AutoModel.from_pretrained(folder).get_text_features(input_ids=tokens).pooler_output
    vectors = np.stack(list(embed_words(channel, words, exact)))
    np.testing.assert_allclose(vectors, torch.nn.functional.normalize(wanted), atol=1e-5)
    assert cosines(list(embed_words(channel, words, int8)), wanted).min() > 0.998


@pytest.mark.skipif(sys.platform != "linux", reason="moves the user's folders by XDG's variables")
def test_captioning_loads_no_library_and_no_client_and_leaves_no_identifier(
    int8, waves, write_video, tmp_path
):
    with vidtell.load(device="cpu") as captioner:
        captioner.warm_up()  # fills the caches
    home = tmp_path / "home"
    home.mkdir()
    (home / "vidtell").symlink_to(user_cache_path("vidtell"))
    moved = {"HOME": str(home), "XDG_CACHE_HOME": str(home), "HF_HUB_CACHE": HF_HUB_CACHE}
    environment = {k: v for k, v in (os.environ | moved).items() if k not in NO_TELEMETRY}
    video = write_video(tmp_path / "a.mp4", waves(1))
    call = [sys.executable, "-X", "importtime", "-m", "vidtell", "caption", "--device=cpu", video]
    done = subprocess.run(call, env=environment, capture_output=True, text=True, check=True)
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "onnxruntime" in imported
    assert not imported & {"transformers", "onnx", "onnxscript", "httpx", "httpx2"}
    assert [path.name for path in home.iterdir()] == ["vidtell"]
