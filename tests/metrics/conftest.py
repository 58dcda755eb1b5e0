import json
from pathlib import Path
from types import SimpleNamespace

import pytest

from vidtell.metrics.meteor.tables import find_data, load_tables


@pytest.fixture(scope="session")
def tables():
    """METEOR's real tables."""
    if (data := find_data()) is None:
        pytest.skip("needs the meteor extra")
    return load_tables(data, print)


@pytest.fixture(scope="session")
def recorded():
    """Invented captions with the scores that pycocoevalcap gave them."""
    data = json.loads(Path(__file__).with_name("recorded.json").read_text("utf-8"))
    clips = {f"clip{number}": clip for number, clip in enumerate(data["clips"])}
    return SimpleNamespace(
        predictions={name: clip["prediction"] for name, clip in clips.items()},
        references={name: clip["references"] for name, clip in clips.items()},
        corpus=dict(zip(data["metrics"], data["corpus"], strict=True)),
        per_clip={
            name: dict(zip(data["metrics"], clip["scores"], strict=True))
            for name, clip in clips.items()
        },
    )
