import os
import subprocess
import sys

import numpy as np
import pytest

from vidtell.backbones.spec import DEFAULT_FEATURES, SMOLVLM
from vidtell.features.store import FeatureStore


@pytest.fixture
def clip(write_video):
    def write(path, frames=12):
        return write_video(
            path, np.random.default_rng(frames).integers(0, 255, (frames, 32, 48, 3), np.uint8)
        )

    return write


def test_a_folder_fills_a_store_once(run, tmp_path, clip):
    clip(tmp_path / "in" / "2019" / "beach.mp4")
    (tmp_path / "in" / "empty.mp4").touch()
    first = run("extract", tmp_path / "in", "-o", tmp_path / "store")
    assert (first.code, first.out) == (1, "")
    assert "empty.mp4: the file is empty" in first.err
    assert "1 extracted, 0 already there, 1 failed" in first.err
    with FeatureStore(tmp_path / "store") as store:
        assert store.spec == {**DEFAULT_FEATURES, "keyframe": SMOLVLM}
        shapes = [track.vectors.shape for track in store["2019/beach"].tracks.values()]
        assert shapes == [(4, 768), (8, 512), (1, 64 * 960)]

    (tmp_path / "in" / "empty.mp4").unlink()
    again = run("extract", tmp_path / "in", "-o", tmp_path / "store")
    assert again.code == 0 and "0 extracted, 1 already there" in again.err


def test_a_store_goes_on_with_its_own_backbones_and_refuses_others(run, tmp_path, clip):
    one, two, store = clip(tmp_path / "one.mp4"), clip(tmp_path / "two.mp4", 5), tmp_path / "store"
    options = ["--appearance", "facebook/dinov2-small", "--appearance-steps", 2, "--motion", "none"]
    assert run("extract", one, "-o", store, *options).code == 0
    assert run("extract", two, "-o", store).code == 0
    refused = run("extract", two, "-o", store, "--appearance", "siglip")
    assert refused.code == 2
    assert "google/siglip" in refused.err and "facebook/dinov2-small" in refused.err
    with FeatureStore(store) as found:
        assert list(found.spec) == ["appearance"]
        assert [c.tracks["appearance"].vectors.shape for c in found.values()] == [(2, 384)] * 2


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--motion", "flow"], "xclip, c3d or none"),
        (["--motion", "c3d"], "--motion-weights"),
        (["--motion", "c3d", "--motion-weights", __file__], "not a PyTorch state dict"),
        (["--appearance", "./no/such/folder"], "not siglip, vgg19, googlenet or a folder"),
    ],
)
def test_a_wrong_choice_is_one_line_and_starts_no_store(run, tmp_path, options, cause):
    result = run("extract", tmp_path, "-o", tmp_path / "store", *options)
    assert result.code == 2 and cause in result.err and result.err.count("\n") == 1
    assert not (tmp_path / "store").exists()


def test_offline_with_nothing_cached_one_line_says_what_to_download(tmp_path, clip):
    home = {"HF_HOME": str(tmp_path), "HF_HUB_CACHE": str(tmp_path), "HF_HUB_OFFLINE": "1"}
    call = ["-m", "vidtell", "extract", clip(tmp_path / "a.mp4"), "-o", tmp_path / "store"]
    done = subprocess.run(
        [sys.executable, *call], env=os.environ | home, capture_output=True, text=True
    )
    [line] = done.stderr.splitlines()
    assert done.returncode == 2
    for channel in (*DEFAULT_FEATURES.values(), SMOLVLM):
        assert f"hf download {channel.backbone}" in line and channel.revision in line


@pytest.mark.parametrize(("options", "code"), [(["--help"], 0), (["--motion", "flow"], 2)])
def test_help_and_wrong_calls_do_not_import_torch(tmp_path, options, code):
    call = ["-X", "importtime", "-m", "vidtell", "extract", "a.mp4", "-o", tmp_path, *options]
    done = subprocess.run([sys.executable, *call], capture_output=True, text=True)
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert done.returncode == code and "typer" in imported and "torch" not in imported
