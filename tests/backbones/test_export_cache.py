"""The cache of exports, filled from a tiny SigLIP with random weights."""

import os
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest
import torch
from transformers import SiglipVisionConfig, SiglipVisionModel

from vidtell.backbones import export_cache
from vidtell.backbones.export_cache import Graph, load_sessions
from vidtell.backbones.siglip import Siglip
from vidtell.backbones.spec import SIGLIP

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="moves the cache by XDG's variable")

TINY = SIGLIP.model_copy(update={"size": 32, "width": 64})


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "a cache [é]"))
    folder = tmp_path / "a cache [é]" / "vidtell" / "backbones"
    folder.mkdir(parents=True)
    return folder


@pytest.fixture
def graph(tmp_path):
    return Graph(Siglip, lambda: tmp_path / "weights", TINY.model_dump())


@pytest.mark.parametrize("content", [b"", b"a grap", b"a grapH", b"a graph\0"])
def test_a_damaged_file_is_not_found(graph, content):
    export_cache.save(graph.key(), b"a graph")
    graph.find().write_bytes(content)
    assert graph.find() is None


@pytest.mark.parametrize("change", [{"revision": "0" * 40}, {"size": 48}, {"std": (0.4, 0.5, 0.5)}])
def test_other_settings_need_another(graph, change):
    export_cache.save(graph.key(), b"a graph")
    assert replace(graph, threads=3).find()
    assert replace(graph, settings=graph.settings | change).find() is None


def test_other_libraries_need_another(graph, monkeypatch):
    export_cache.save(graph.key(), b"a graph")
    monkeypatch.setattr(export_cache, "version", lambda name: "0")
    assert graph.find() is None


def test_two_callers_rebuild_a_damaged_file_once_and_clear_old_ones(
    graph, cache, int8, waves, cosines, caplog, monkeypatch
):
    torch.manual_seed(0)
    sizes = {"hidden_size": 64, "intermediate_size": 96, "num_attention_heads": 2}
    config = SiglipVisionConfig(num_hidden_layers=1, image_size=32, patch_size=8, **sizes)
    SiglipVisionModel(config).save_pretrained(graph.weights())
    export_cache.save(graph.key(), b"a graph")
    graph.find().write_bytes(b"damaged")
    (cache / "old.onnx").touch()
    os.utime(cache / "old.onnx", (0, 0))
    (cache / "recent.onnx").touch()
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    with ThreadPoolExecutor(2) as pool:
        [session], _ = pool.map(load_sessions, [[graph]] * 2)
    assert caplog.messages == [f"Preparing the networks in {cache}; this is done once."]
    assert set(cache.iterdir()) == {graph.find(), cache / "recent.onnx"}
    frames = waves(1, 32, 32)[None]
    wanted = Siglip(TINY, graph.weights())(torch.from_numpy(frames)).detach()
    assert cosines(session.run(None, {"input": frames})[0], wanted).min() > 0.999


def test_a_failed_export_says_why_and_leaves_nothing(graph, cache, int8, caplog):
    graph.weights().mkdir()
    assert load_sessions([graph]) == [None]
    [message] = caplog.messages  # and, with no terminal, no notice before it
    assert f"{graph.weights()}: not a usable image model" in message
    assert not list(cache.iterdir())


PRODUCT = """
import torch
from vidtell.backbones.export_cache import Traceable
from vidtell.backbones.int8 import int8_linear

class Product:
    @classmethod
    def for_export(cls, weights, settings):
        linear = torch.nn.Linear(512, 4)
        linear.load_state_dict(torch.load(weights))
        return Traceable(int8_linear(linear), {"rows": torch.ones(3, 512)}, ({0: "rows"},))
"""


def test_any_network_exports_and_int8_rows_are_independent(tmp_path, int8, monkeypatch):
    (tmp_path / "a_product.py").write_text(PRODUCT)
    monkeypatch.syspath_prepend(tmp_path)
    from a_product import Product

    torch.manual_seed(0)
    linear = torch.nn.Linear(512, 4).requires_grad_(False)
    linear.weight[0] = 1  # the largest products, which must not saturate
    torch.save(linear.state_dict(), tmp_path / "weights")
    [session] = load_sessions([Graph(Product, lambda: tmp_path / "weights", {})])

    rows = torch.randn(7, 512) * torch.logspace(-3, 3, 7)[:, None]
    [found], wanted = session.run(None, {"rows": rows.numpy()}), linear(rows).numpy()
    assert (np.abs(found - wanted) < 0.03 * rows.norm(dim=1, keepdim=True).numpy()).all()
    np.testing.assert_array_equal(session.run(None, {"rows": rows[2:3].numpy()})[0], found[2:3])
    flat = torch.tensor([[1.0], [-1.0], [0.0]]).repeat(1, 512)
    [found] = session.run(None, {"rows": flat.numpy()})
    np.testing.assert_allclose(found[:, 0], linear(flat)[:, 0], rtol=1e-5)
