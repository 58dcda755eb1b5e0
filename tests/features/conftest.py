import numpy as np
import pytest


@pytest.fixture(scope="session")
def waves():
    """Smooth, moving pictures that differ in each colour and have no symmetry."""

    def make(frames, height=120, width=200, seed=0):
        t, y, x = np.mgrid[:frames, 0 : 1 : height * 1j, 0 : 1 : width * 1j]
        rates = np.random.default_rng(seed).uniform(3, 12, (3, 3))
        planes = [np.sin(a * x + b * y * y + c * t / 9) for a, b, c in rates]
        return (128 + 110 * np.stack(planes, -1)).astype(np.uint8)

    return make
