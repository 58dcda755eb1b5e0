import numpy as np
import pytest

from vidtell.backbones.loading import load_backbones
from vidtell.backbones.spec import DEFAULT_FEATURES
from vidtell.hardware import choose_hardware


@pytest.fixture(autouse=True)
def weights_home(tmp_path, monkeypatch):
    monkeypatch.setenv("VIDTELL_WEIGHTS", str(tmp_path / "kept"))
    return tmp_path / "kept"


@pytest.fixture(scope="session")
def exact():
    return choose_hardware("cpu", "float32")


@pytest.fixture(scope="session")
def int8():
    hardware = choose_hardware("cpu")
    if hardware.precision != "int8":
        pytest.skip("needs x86")
    return hardware


@pytest.fixture(scope="session")
def default_backbones(exact):
    return load_backbones(DEFAULT_FEATURES, exact)


@pytest.fixture(scope="session")
def cosines():
    def between(one, other):
        one, other = np.asarray(one, float), np.asarray(other, float)
        assert one.shape == other.shape
        return (one * other).sum(-1) / np.linalg.norm(one, axis=-1) / np.linalg.norm(other, axis=-1)

    return between
