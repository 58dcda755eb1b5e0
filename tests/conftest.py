from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def shared():
    """Real clips and recorded scores, where they lie beside the checkout."""
    folder = Path(__file__).parents[2] / "shared"
    if not folder.is_dir():
        pytest.skip("no benchmark data beside the checkout")
    return folder
