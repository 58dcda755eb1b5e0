import shutil

import pytest
import torch

from vidtell.errors import VidtellError
from vidtell.model.folder import load_model, save_model
from vidtell.model.location import SHIPPED


@pytest.fixture(params=["with a checksum", "as released"])
def folder(request, tmp_path):
    if request.param == "as released":
        return shutil.copytree(SHIPPED["fast"], tmp_path / "model")
    save_model(load_model("fast"), tmp_path)
    return tmp_path


def test_saving_and_loading_changes_no_weight(folder):
    torch.testing.assert_close(
        load_model(folder).state_dict(), load_model("fast").state_dict(), rtol=0, atol=0
    )


@pytest.mark.parametrize(("start", "end"), [(0.5, 1), (0.2, 0.201), (0.55, 0.551), (0.99, 1)])
def test_a_zeroed_stretch_is_named_as_damage(folder, start, end):
    path = folder / "weights.safetensors"
    content = bytearray(path.read_bytes())
    first, last = int(start * len(content)), int(end * len(content))
    content[first:last] = bytes(last - first)
    path.write_bytes(content)
    with pytest.raises(VidtellError, match=r"weights\.safetensors: damaged"):
        load_model(folder)
