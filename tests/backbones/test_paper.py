"""The paper's networks, loaded from random weights in the layout of the published files."""

import numpy as np
import pytest
import torch
from PIL import Image
from torch.nn import functional

from vidtell.backbones.choice import FeatureChoice
from vidtell.backbones.loading import load_backbones
from vidtell.backbones.registry import find_network
from vidtell.backbones.weights import content_hash, find
from vidtell.errors import VidtellError
from vidtell.features.extractor import Extractor, Source

C3D_LAYERS = {
    "conv1": (64, 3, 3, 3, 3),
    "conv2": (128, 64, 3, 3, 3),
    "conv3a": (256, 128, 3, 3, 3),
    "conv3b": (256, 256, 3, 3, 3),
    "conv4a": (512, 256, 3, 3, 3),
    "conv4b": (512, 512, 3, 3, 3),
    "conv5a": (512, 512, 3, 3, 3),
    "conv5b": (512, 512, 3, 3, 3),
    "fc6": (4096, 8192),
    "fc7": (4096, 4096),
    "fc8": (487, 4096),
}


def random_weight(shape):
    """Rows overlap in one short storage, so that a file of this is small."""
    inputs = int(np.prod(shape[1:]))
    values = torch.randn(shape[0] + inputs) * (2 / inputs) ** 0.5
    return values.as_strided(shape, (1, *torch.empty(shape[1:]).stride()))


@pytest.fixture
def c3d(tmp_path):
    torch.manual_seed(0)
    state = {f"{name}.weight": random_weight(shape) for name, shape in C3D_LAYERS.items()}
    state |= {f"{name}.bias": torch.randn(shape[0]) for name, shape in C3D_LAYERS.items()}
    torch.save(state, tmp_path / "c3d.pickle", _use_new_zipfile_serialization=False)
    return tmp_path / "c3d.pickle", state


def motion_of(path, **options):
    return FeatureChoice(motion="c3d", motion_weights=path, **options).resolve()["motion"]


@torch.inference_mode()
def test_c3d_reads_sixteen_frames_as_caffe_did(c3d, tmp_path, waves, write_video, exact):
    path, state = c3d
    frames = waves(24, 128, 171)
    video = write_video(tmp_path / "a.mkv", frames, codec="ffv1", pix_fmt="bgr0")
    spec = {"motion": motion_of(path, motion_steps=1)}
    path.unlink()
    [features] = Extractor(spec, exact).extract([Source(video)])

    bgr = frames[4:20, 8:120, 29:141, ::-1] - np.array([90.25, 97.66, 101.41])
    signal = torch.tensor(bgr, dtype=torch.float32).permute(3, 0, 1, 2)[None]
    pools = {"conv1": (1, 2, 2), "conv2": 2, "conv3b": 2, "conv4b": 2}
    for name in list(C3D_LAYERS)[:8]:
        weight, bias = state[f"{name}.weight"].contiguous(), state[f"{name}.bias"]
        signal = functional.conv3d(signal, weight, bias, padding=1).relu()
        if name in pools:
            signal = functional.max_pool3d(signal, pools[name])
    signal = functional.max_pool3d(signal, 2, padding=(0, 1, 1)).flatten(1)
    wanted = functional.linear(signal, state["fc6.weight"], state["fc6.bias"]).relu().numpy()
    vectors = features.tracks["motion"].vectors
    np.testing.assert_allclose(vectors, wanted, atol=2e-3 * wanted.max())


@pytest.mark.parametrize(("name", "width"), [("vgg19", 4096), ("googlenet", 1024)])
@torch.inference_mode()
def test_image_networks_match_torchvision(name, width, tmp_path, waves, write_video, exact):
    models = pytest.importorskip("torchvision.models")
    published = models.get_model_weights(name).IMAGENET1K_V1
    assert find_network(name).urls == {find_network(name).preset.revision: published.url}
    torch.manual_seed(0)
    with torch.device("meta"):
        options = {"transform_input": True} if name == "googlenet" else {}
        model = models.get_model(name, init_weights=False, **options).eval()
    state = {
        key: random_weight(value.shape) if value.ndim > 1 else torch.rand(value.shape) * 0.1
        for key, value in model.state_dict().items()
        if "num_batches_tracked" not in key
    }
    torch.save(state, tmp_path / "weights.pth")
    model.load_state_dict(state, assign=True)
    pictures = waves(1, 256, 400)
    pixels = published.transforms()(Image.fromarray(pictures[0]))[None]
    if name == "vgg19":
        model.classifier = model.classifier[:2]
    else:
        model.fc = torch.nn.Identity()
    wanted = model(pixels).numpy()

    choice = FeatureChoice(
        appearance=name, motion="none", appearance_weights=tmp_path / "weights.pth"
    )
    video = write_video(tmp_path / "a.mkv", pictures, codec="ffv1", pix_fmt="bgr0")
    [features] = Extractor(choice.resolve(), exact).extract([Source(video)])
    vectors = features.tracks["appearance"].vectors
    assert vectors.shape == (1, width)
    np.testing.assert_allclose(vectors, wanted, atol=2e-3 * wanted.max())


def test_weights_are_known_by_content_and_asked_for_by_hash(c3d, tmp_path, exact):
    path, state = c3d
    channel = motion_of(path)
    assert (channel.frames, channel.run, channel.width) == (28, 16, 4096)
    assert motion_of(path.rename(tmp_path / "moved")) == channel
    torch.save(
        {f"module.{key}": value * 1 if value.ndim == 1 else value for key, value in state.items()},
        path,
    )
    assert motion_of(path).revision != channel.revision

    home = find(channel)
    home.write_bytes(b"other")
    with pytest.raises(VidtellError, match="not the weights with that hash"):
        load_backbones({"motion": channel}, exact)
    home.unlink()
    with pytest.raises(VidtellError, match=f"c3d weights .* copy their file to .*{home.name}"):
        load_backbones({"motion": channel}, exact)


def test_wrong_files_are_refused_and_code_is_never_run(c3d, tmp_path, weights_home):
    path, state = c3d

    class Code:
        def __reduce__(self):
            return (tmp_path / "ran").touch, ()

    for content, cause in (
        (state | {"extra": Code()}, "holds only tensors"),
        (torch.zeros(3), "holds only tensors"),
        (state | {"fc6.bias": torch.zeros(7)}, r"no fc6.bias of shape \(4096,\)"),
        ({}, "not c3d weights"),
    ):
        torch.save(content, path)
        with pytest.raises(VidtellError, match=cause):
            motion_of(path)
    with pytest.raises(VidtellError, match="No such file"):
        motion_of(tmp_path / "absent")
    assert not (tmp_path / "ran").exists()
    assert not weights_home.exists()


def test_a_download_is_kept_only_if_its_hash_is_right(tmp_path):
    source = tmp_path / "published.pth"
    source.write_bytes(b"weights")
    channel = find_network("vgg19").preset.model_copy(update={"revision": content_hash(source)})
    source.write_bytes(b"weig")
    with pytest.raises(VidtellError, match=r"with a network, save .*published\.pth as"):
        find(channel, source.as_uri())
    source.write_bytes(b"weights")
    assert find(channel, source.as_uri()).read_bytes() == b"weights"
    source.unlink()
    assert find(channel, source.as_uri()).read_bytes() == b"weights"
