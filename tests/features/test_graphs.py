"""The cache of exports, filled from a tiny SigLIP with random weights."""

import os
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
import torch
from transformers import SiglipVisionConfig, SiglipVisionModel

from vidtell.backbones import export_cache as graphs
from vidtell.backbones.export_cache import Graph, export_missing
from vidtell.backbones.loading import TorchBackbone
from vidtell.backbones.runtime import ExportedBackbone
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
    return Graph(TINY, tmp_path / "weights")


@pytest.mark.parametrize("content", [b"", b"a grap", b"a grapH", b"a graph\0"])
def test_a_damaged_file_is_not_found(graph, content):
    graph.save(b"a graph")
    graph.find().write_bytes(content)
    assert graph.find() is None


@pytest.mark.parametrize(
    ("change", "matters"),
    [
        ({"revision": "0" * 40}, True),
        ({"backbone": "other/siglip"}, True),
        ({"size": 48}, True),
        ({"mean": (0.5, 0.5, 0.4)}, True),
        ({"std": (0.4, 0.5, 0.5)}, True),
        ({"frames": 9, "phase": 0.5}, False),
    ],
)
def test_only_what_changes_the_graph_needs_another(graph, change, matters):
    graph.save(b"a graph")
    assert (Graph(TINY.model_copy(update=change), graph.weights).find() is None) == matters


def test_other_libraries_need_another(graph, monkeypatch):
    graph.save(b"a graph")
    monkeypatch.setattr(graphs, "version", lambda name: "0")
    assert graph.find() is None


def test_only_files_that_nothing_has_read_for_a_month_are_cleared(graph, cache):
    graph.save(b"a graph")
    (cache / "old.onnx").touch()
    os.utime(cache / "old.onnx", (0, 0))
    (cache / "recent.onnx").touch()
    export_missing([graph])
    assert set(cache.iterdir()) == {graph.find(), cache / "recent.onnx"}


def test_two_callers_rebuild_a_damaged_file_once(graph, cache, int8, exact, waves, cosines, caplog):
    torch.manual_seed(0)
    sizes = {"hidden_size": 64, "intermediate_size": 96, "num_attention_heads": 2}
    config = SiglipVisionConfig(num_hidden_layers=1, image_size=32, patch_size=8, **sizes)
    SiglipVisionModel(config).save_pretrained(graph.weights)
    graph.save(b"a graph")
    graph.find().write_bytes(b"damaged")
    with ThreadPoolExecutor(2) as pool:
        list(pool.map(export_missing, [[graph]] * 2))
    assert caplog.messages == [f"Preparing the backbones in {cache}; this is done once."]
    [path] = cache.iterdir()
    assert path == graph.find()
    clips = [waves(3, 32, 32)]
    wanted = TorchBackbone(TINY, graph.weights, exact)(clips)
    assert cosines(ExportedBackbone(path, False, 2)(clips), wanted).min() > 0.999


def test_a_failed_export_says_why_and_leaves_nothing(graph, cache, int8, caplog):
    graph.weights.mkdir()
    export_missing([graph])
    assert f"{graph.weights}: not a usable image model" in caplog.messages[-1]
    assert not list(cache.iterdir())
