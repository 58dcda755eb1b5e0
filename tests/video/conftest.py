import numpy as np
import pytest


@pytest.fixture(scope="session")
def film():
    """Frames of shots with these lengths. Each shot pans over a pattern in colours of its own."""

    def make(lengths, looks=None, height=48, width=64):
        shots = []
        for look, length in zip(looks or range(len(lengths)), lengths, strict=True):
            random = np.random.default_rng(look)
            dark, light = random.uniform(0, 255, (2, 3))
            across, down = random.uniform(3, 9, 2)
            t, y, x = np.ogrid[:length, 0 : 1 : height * 1j, 0 : 1 : width * 1j]
            wave = (1 + np.sin(across * x + t / 100) * np.cos(down * y))[..., None] / 2
            shots.append((dark + wave * (light - dark)).astype(np.uint8))
        return np.concatenate(shots)

    return make
