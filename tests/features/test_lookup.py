"""Which features a captioned span gets, seen through `vidtell.evaluate` and its predictions."""

import json

import numpy as np
import pytest

import vidtell
from vidtell.features import FeatureStore, extract

OUTPUT = "video,id,start,end,caption,confidence\n"


@pytest.fixture(scope="module")
def footage(tmp_path_factory, write_video):
    """A film of 620 seconds, its store, and a tiny model of the same backbone."""
    from transformers import ViTConfig, ViTImageProcessor, ViTModel

    root = tmp_path_factory.mktemp("footage")
    sizes = {"hidden_size": 8, "intermediate_size": 8, "image_size": 32, "num_hidden_layers": 1}
    ViTModel(ViTConfig(num_attention_heads=1, **sizes)).save_pretrained(root / "backbone")
    ViTImageProcessor(size=32).save_pretrained(root / "backbone")
    frames = np.random.default_rng(0).integers(256, size=(620, 1, 1, 3), dtype=np.uint8)
    frames = np.tile(frames, (1, 32, 32, 1))
    write_video(root / "videos/film.mkv", frames, rate=1)
    write_video(root / "videos/cut_5_15.mkv", frames[:10], rate=1)
    (root / "videos/#recycle").mkdir()
    backbones = {"appearance": str(root / "backbone"), "motion": "none"}
    extract(root / "videos", root / "store", precision="float32", **backbones)
    (root / "c.csv").write_text("video,caption\nfilm,a film\ncut_5_15,a cut\n")
    (root / "r.toml").write_text('[model]\nfusion = "ta"\nhidden = 8\n[training]\nepochs = 1')
    data = {"captions": root / "c.csv", "features": root / "store"}
    vidtell.train(recipe=root / "r.toml", output=root / "model", **data)
    return root


@pytest.fixture
def spans(footage, tmp_path):
    """The times of the features that each clip was captioned from."""

    def evaluate(table, **source):
        (tmp_path / "c.csv").write_text(table)
        options = {"model": footage / "model", "output": tmp_path / "p.json", "overwrite": True}
        vidtell.evaluate(
            captions=tmp_path / "c.csv", precision="float32", verbose=True, **options, **source
        )
        rows = json.loads((tmp_path / "p.json").read_text())
        return {row["id"]: (row["start"], row["end"]) for row in rows}

    return evaluate


@pytest.mark.parametrize(("start", "name"), [(600, "film_600_612"), (0, "film")])
def test_a_trimmed_row_is_its_span_and_never_the_whole_film(footage, spans, start, name):
    table = f"{OUTPUT}film.mkv,film,{start},{start + 12},a,1\ncut_5_15.mkv,cut_5_15,0,10,b,1\n"
    whole = {"cut_5_15": (0, 10)}
    assert spans(table, videos=footage / "videos") == {name: (start, start + 12)} | whole
    assert spans(table, features=footage / "store") == whole


def test_a_file_named_like_a_segment_is_already_cut(footage, spans, capsys):
    table = "VideoID,Start,End,Description\ncut,5,15,a\nfilm,20,30,b\n"
    cut = {"cut_5_15": (0, 10)}
    assert spans(table, videos=footage / "videos") == cut | {"film_20_30": (20, 30)}
    assert "Skipped 1 item" in capsys.readouterr().err
    assert spans(table, features=footage / "store") == cut


def test_a_span_from_the_start_is_stored_apart_from_its_video(footage, tmp_path):
    (tmp_path / "c.csv").write_text(f"{OUTPUT}film.mkv,film,0,12,a,1\ncut.mkv,cut,5,15,b,1\n")
    data = {"captions": tmp_path / "c.csv", "videos": footage / "videos", "precision": "float32"}
    vidtell.train(
        recipe=footage / "r.toml", from_=footage / "model", output=tmp_path / "run", **data
    )
    with FeatureStore(tmp_path / "run/features") as store:
        assert {clip: store[clip].end for clip in store} == {"film_0_12": 12, "cut_5_15": 10}
