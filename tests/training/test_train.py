"""`vidtell train`, as a user runs it, on a store of toy features."""

import csv
import json
import shutil
import subprocess
import sys
import time

import numpy as np
import pytest
import torch

from vidtell.features.clip import ClipFeatures, Track
from vidtell.features.store import FeatureStore
from vidtell.model.folder import load_model
from vidtell.training import trainer
from vidtell.training.run import claim_run

SMALL = (
    "[model]\nhidden = 32\npathway = 32\nattention = 8\nembedding = 16\n[training]\nrate = 0.01\n"
)


@pytest.fixture
def recipe(tmp_path):
    def write(training="epochs = 4\nvalidations = 4"):
        (tmp_path / "recipe.toml").write_text(SMALL + training)
        return tmp_path / "recipe.toml"

    return write


def log_of(run):
    return list(csv.DictReader((run / "log.csv").read_text().splitlines()))


def test_a_run_is_a_model_with_a_log_and_holds_the_best_weights(run, toy_world, recipe, tmp_path):
    data, folder = toy_world(tmp_path), tmp_path / "run"
    result = run("train", recipe("epochs = 40\nvalidations = 5"), *data, "-o", folder)
    assert (result.code, result.out) == (0, "")
    assert "80 clips; validating on 20 clips" in result.err
    log = log_of(folder)
    assert float(log[-1]["likelihood"]) < float(log[0]["likelihood"]) / 2
    assert (folder / "log.png").read_bytes().startswith(b"\x89PNG")
    assert not (folder / "checkpoint.safetensors").exists()
    scores = json.loads(run("evaluate", *data, "--model", folder, "--split", "val", "--json").out)
    assert scores["cider"] == pytest.approx(max(float(row["cider"]) for row in log[2:]), abs=0.01)
    assert "already finished" in run("train", tmp_path / "recipe.toml", *data, "-o", folder).err


def test_after_kills_the_same_command_reaches_the_same_weights(toy_world, recipe, tmp_path):
    arguments = [recipe("epochs = 16\nvalidations = 16\npatience = 16"), *toy_world(tmp_path), "-o"]
    command = [sys.executable, "-m", "vidtell", "train", *map(str, arguments)]
    whole, broken = tmp_path / "whole", tmp_path / "broken"
    subprocess.run([*command, whole], check=True, capture_output=True)
    for rows in (3, 8):
        with subprocess.Popen([*command, broken], stderr=subprocess.DEVNULL) as process:
            while process.poll() is None:
                if (broken / "log.csv").exists() and len(log_of(broken)) >= rows:
                    process.kill()
                time.sleep(0.005)
        assert process.returncode != 0
        load_model(broken)
    last = subprocess.run([*command, broken], check=True, capture_output=True, text=True)
    assert "Resuming from step" in last.stderr
    for name in ("weights.safetensors", "log.csv"):
        assert (broken / name).read_bytes() == (whole / name).read_bytes()


def test_an_early_lucky_score_neither_wins_nor_stops_training(
    run, toy_world, recipe, tmp_path, monkeypatch
):
    scores = iter([9, 1, 1, 2, 3, 2])
    monkeypatch.setattr("vidtell.metrics.Cider.score", lambda *_: np.array([next(scores)]))
    settings = recipe("epochs = 30\nvalidations = 6\npatience = 2")  # 50 steps apart
    result = run("train", settings, *toy_world(tmp_path), "-o", tmp_path / "run")
    assert "Stopping early" not in result.err
    assert "has the model from epoch 25.0" in result.err


def test_training_stops_early_when_the_score_stalls(run, toy_world, recipe, tmp_path):
    settings = recipe("epochs = 300\nvalidations = 150\npatience = 1\naverage = 0")
    result = run("train", settings, *toy_world(tmp_path), "-o", tmp_path / "run")
    assert "Stopping early" in result.err
    *_, best, last = (float(row["cider"]) for row in log_of(tmp_path / "run"))
    assert last <= best


@pytest.mark.parametrize(
    ("clips", "said"),
    [(120, "108 clips; validating on 12 clips (12 held out)"), (20, "runs for a fixed length")],
)
def test_a_file_without_splits(run, toy_world, recipe, tmp_path, clips, said):
    result = run("train", recipe(), *toy_world(tmp_path, clips, splits=False), "-o", tmp_path / "r")
    assert result.code == 0
    assert said in result.err
    assert len(log_of(tmp_path / "r")) == 4
    load_model(tmp_path / "r")


def test_words_of_other_splits_stay_out_of_the_vocabulary(run, toy_world, recipe, tmp_path):
    data = toy_world(tmp_path)
    with (tmp_path / "captions.csv").open("a") as file:
        file.write("\nclip0,A zebra,val\nclip1,A yak,test\nclip2,An emu,train\nlost,A gnu,train")
    result = run("train", recipe(), *data, "-o", tmp_path / "run")
    assert "1 of 81 training clips have no features: 'lost'" in result.err
    assert {"zebra", "yak", "emu", "gnu"} & set(load_model(tmp_path / "run").tokenizer.tokens) == {
        "emu"
    }


def test_a_loss_that_turns_nan_leaves_the_best_model(run, toy_world, recipe, tmp_path, monkeypatch):
    real = trainer.total_loss
    monkeypatch.setattr(
        trainer, "total_loss", lambda t, w, done: real(t, w, done) * (1 if done < 0.6 else np.nan)
    )
    result = run("train", recipe(), *toy_world(tmp_path), "-o", tmp_path / "run")
    assert result.code == 2
    assert "stopped being a number" in result.err
    assert all(p.isfinite().all() for p in load_model(tmp_path / "run").parameters())


@pytest.mark.parametrize("value", [np.nan, np.inf, 0])
def test_unusable_features_are_named_before_training(run, toy_world, recipe, tmp_path, value):
    data = toy_world(tmp_path)
    with FeatureStore(tmp_path / "store") as store:
        bad = Track(np.full((2, 24), value, np.float16), np.zeros(2))
        tracks = {**store["clip7"].tracks, "motion": bad}
        store.put("clip8", ClipFeatures(0, 0, tracks), store.origin("clip8"))
    result = run("train", recipe(), *data, "-o", tmp_path / "run")
    assert result.code == 2
    assert "all zero for 'clip8'" in result.err


def test_nothing_else_in_the_output_folder_is_overwritten(run, toy_world, recipe, tmp_path):
    data, folder = toy_world(tmp_path), tmp_path / "run"
    assert "holds other files" in run("train", recipe(), *data, "-o", tmp_path).err
    with claim_run(folder):
        assert "another vidtell" in run("train", recipe(), *data, "-o", folder).err
    assert run("train", recipe(), *data, "-o", folder).code == 0
    weights = (folder / "weights.safetensors").read_bytes()
    assert "seed was 0, not 1" in run("train", recipe(), *data, "--seed", 1, "-o", folder).err
    with (tmp_path / "captions.csv").open("a") as file:
        file.write("\nclip2,An emu,train")
    assert "captions or features were different" in run("train", recipe(), *data, "-o", folder).err
    assert (folder / "weights.safetensors").read_bytes() == weights


def test_training_in_bfloat16_learns_too(run, toy_world, recipe, tmp_path, monkeypatch):
    monkeypatch.setattr("vidtell.training.objective.has_bfloat16", lambda device: True)
    assert run("train", recipe(), *toy_world(tmp_path), "-o", tmp_path / "run").code == 0
    log = log_of(tmp_path / "run")
    assert float(log[-1]["likelihood"]) < 0.7 * float(log[0]["likelihood"])


def test_training_leaves_the_callers_random_state_alone(run, toy_world, recipe, tmp_path):
    before = torch.get_rng_state()
    assert run("train", recipe(), *toy_world(tmp_path), "-o", tmp_path / "run").code == 0
    assert len(log_of(tmp_path / "run")) == 4
    assert torch.equal(torch.get_rng_state(), before)


def test_from_real_videos_segments_and_text_to_a_model_that_captions(
    run, samples, recipe, tmp_path
):
    videos = shutil.copytree(samples, tmp_path / "videos")
    (videos / "broken.mp4").write_text("no video")
    (tmp_path / "mine.csv").write_text(
        "video,start,end,caption\nbigbuckbunny.mp4,,,Кролик зевает\n"
        "bikes,0,4,一个男人在骑车\nbroken,,,Nothing\n",
        encoding="utf-8",
    )
    (tmp_path / "text.csv").write_text("video,caption\nt1,A cat sleeps\nt2,A train passes\n")
    result = run(
        "train", recipe("epochs = 150\nvalidations = 1"), "--captions", tmp_path / "mine.csv",
        "--caption-only", tmp_path / "text.csv", "--videos", videos, "-o", tmp_path / "run",
    )  # fmt: skip
    assert result.code == 1
    assert "broken.mp4: not a video" in result.err
    assert "4 clips (2 as text alone)" in result.err
    said = run("caption", videos / "bigbuckbunny.mp4", "--model", tmp_path / "run")
    assert said.out == "Кролик зевает.\n"
    options = ("--features", tmp_path / "run/features", "--model", tmp_path / "run")
    scored = run(
        "evaluate", "--captions", tmp_path / "mine.csv", *options, "-o", tmp_path / "p.csv"
    )
    assert scored.code == 0
    assert "bikes_0_4,0.0,4.0,一个男人在骑车" in (tmp_path / "p.csv").read_text(encoding="utf-8")


def test_a_script_without_spaces_is_validated_by_its_characters(run, toy_world, recipe, tmp_path):
    data = toy_world(tmp_path)
    rows = [
        f"clip{n},{'一只猫在睡觉' if n % 6 else '猫在睡' + chr(0x5000 + n // 12)}"
        for n in range(120)
    ]
    rows = [row + (",train" if n % 6 else ",val") for n, row in enumerate(rows)]
    rows[0] = "clip0,狗在跑,val"
    (tmp_path / "captions.csv").write_text("\n".join(["video,caption,split", *rows]), "utf-8")
    assert run("train", recipe(), *data, "-o", tmp_path / "run").code == 0
    assert float(log_of(tmp_path / "run")[-1]["cider"]) > 0  # though no sentence matches whole


def test_a_replaced_validation_video_is_noticed_on_resuming(run, toy_world, recipe, tmp_path):
    arguments = ("train", recipe(), *toy_world(tmp_path), "-o", tmp_path / "run")
    assert run(*arguments).code == 0
    with FeatureStore(tmp_path / "store") as store:
        store.put("clip0", store["clip1"], store.origin("clip0"))
    assert "captions or features were different" in run(*arguments).err


@pytest.mark.parametrize("fusion", ["ta", "mean-pool", "appearance"])
def test_a_one_channel_model_goes_on_with_a_two_channel_store(run, toy_world, tmp_path, fusion):
    data = toy_world(tmp_path)
    with (
        FeatureStore(tmp_path / "store") as both,
        FeatureStore.create(tmp_path / "one", {"appearance": both.spec["appearance"]}) as one,
    ):
        one.put_many((clip, both[clip], both.origin(clip)) for clip in both)
    (tmp_path / "r.toml").write_text("[training]\nepochs = 1\nvalidations = 1")
    common = ("train", tmp_path / "r.toml", *data[:2], "--features")
    assert run(*common, tmp_path / "one", "--fusion", fusion, "-o", tmp_path / "base").code == 0
    result = run(*common, tmp_path / "store", "--from", tmp_path / "base", "-o", tmp_path / "next")
    assert result.code == 0
    assert list(load_model(tmp_path / "next").features) == ["appearance"]
