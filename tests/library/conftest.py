import runpy
import shutil
from pathlib import Path
from types import SimpleNamespace

import pytest


@pytest.fixture(scope="session")
def toy(tmp_path_factory):
    """The benchmarks' writers, and a folder with a tiny backbone, two models and three videos."""
    toy = SimpleNamespace(**runpy.run_path(f"{Path(__file__).parents[2]}/benchmarks/toy.py"))
    toy.folder = folder = tmp_path_factory.mktemp("toy")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("VIDTELL_WEIGHTS", str(folder / "weights"))
        backbone = toy.write_backbone(folder / "backbone")
        toy.write_model(folder / "model", backbone)
        toy.write_model(folder / "other", backbone, seed=1)
    for seed, name in enumerate(["a.mp4", "c.mp4", "2019/d.mp4"]):
        toy.write_video(folder / "videos" / name, seed, shots=3 - seed)
    return toy


@pytest.fixture
def here(toy, tmp_path, monkeypatch):
    """Work in a copy of the toy folder."""
    folder = shutil.copytree(toy.folder, tmp_path / "here")
    monkeypatch.setenv("VIDTELL_WEIGHTS", str(toy.folder / "weights"))
    monkeypatch.chdir(folder)
    return folder
