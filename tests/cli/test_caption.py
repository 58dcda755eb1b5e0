"""The fast model and the real backbones, on real clips."""

import json
import os
import shutil
import socket
import subprocess
import sys
from contextlib import nullcontext

import numpy as np
import pytest

import vidtell
from vidtell.model.location import SHIPPED


@pytest.fixture(scope="module")
def captioner():
    return vidtell.load("fast")


@pytest.fixture
def loaded_once(captioner, monkeypatch):
    monkeypatch.setattr("vidtell.captioner.load", lambda *_, **hardware: nullcontext(captioner))


def test_a_real_clip_gets_a_sensible_sentence_and_each_word_its_reasons(captioner, samples):
    caption = captioner.caption(samples / "bikes.mp4")
    subjects = {"bicycle", "bicycles", "bike", "bikes", "riding", "street", "road", "city"}
    assert subjects & {word.text for word in caption.words}
    assert caption.text == " ".join(word.text for word in caption.words).capitalize() + "."
    assert (caption.start, caption.end) == (0, pytest.approx(10, abs=0.05))
    assert 0 < caption.confidence < 1
    for word in caption.words:
        assert 0 < word.probability < 1
        assert list(word.pathways) == ["appearance", "motion", "correlation"]
        assert sum(word.pathways.values()) == pytest.approx(1, abs=1e-5)
        for channel, steps in (("appearance", 4), ("motion", 8)):
            assert len(word.attention[channel]) == len(caption.times[channel]) == steps
            assert sum(word.attention[channel]) == pytest.approx(1, abs=1e-5)
    for pathway in ("appearance", "motion", "correlation"):
        assert max(word.pathways[pathway] for word in caption.words) > 0.4
    with pytest.raises(vidtell.VideoError, match="no such file"):
        captioner.caption("missing.mp4")


def test_a_blank_video_gets_no_invented_scene(captioner, write_video, tmp_path):
    video = write_video(tmp_path / "dark.mp4", np.full((12, 90, 160, 3), 9, np.uint8))
    assert "blank" in captioner.caption(video).text


def test_the_fast_model_learns_a_new_word_from_a_few_clips(run, samples, tmp_path):
    said = {"bikes": "A velocipede in town.", "bigbuckbunny": "A lagomorph wakes up."}
    rows = [f"{video},{caption}" for video, caption in said.items()]
    (tmp_path / "mine.csv").write_text("\n".join(["video,caption", *rows]))
    (tmp_path / "short.toml").write_text("[training]\nrate = 0.003\nepochs = 60\nvalidations = 1")
    data = ("--captions", tmp_path / "mine.csv", "--videos", samples, "--from", "fast")
    assert run("train", tmp_path / "short.toml", *data, "-o", tmp_path / "run").code == 0
    for video, caption in said.items():
        assert (
            run("caption", samples / f"{video}.mp4", "--model", tmp_path / "run").out
            == f"{caption}\n"
        )


def test_bad_files_get_a_line_each_and_the_rest_a_caption(
    run, loaded_once, captioner, samples, tmp_path
):
    (tmp_path / "2019").mkdir()
    video = shutil.copy(samples / "carphone_pristine.mp4", tmp_path / "2019/Talk.MP4")
    (tmp_path / "empty.mp4").touch()
    (tmp_path / "notes.avi").write_text("not a film")
    (tmp_path / "ignored.txt").write_text("not a film")
    result = run("caption", tmp_path / "missing.mp4", tmp_path, "--format", "jsonl")
    assert result.code == 1
    assert result.err.splitlines() == [
        f"{tmp_path}/missing.mp4: no such file or directory",
        f"{tmp_path}/empty.mp4: the file is empty",
        f"{tmp_path}/notes.avi: not a video",
        "Videos: 1 captioned, 0 already there, 3 failed:",
        *(f"  {tmp_path}/{name}" for name in ("missing.mp4", "empty.mp4", "notes.avi")),
    ]
    row, alone = json.loads(result.out), captioner.caption(video)
    assert row == {
        "video": str(video),
        "id": "2019/Talk",
        "start": 0,
        "end": 4.004,
        "caption": alone.text,
        "confidence": round(alone.confidence, 4),
    }


def test_a_name_that_starts_with_a_dash_is_a_file(run, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "-oak.mp4").touch()
    assert run("caption", "-oak.mp4").err == "-oak.mp4: the file is empty\n"


def test_the_version_is_shown(run):
    shown = run("--version")
    assert (shown.code, shown.out) == (0, f"vidtell {vidtell.__version__}\n")


@pytest.mark.parametrize(
    "arguments",
    [
        ["--help"],
        ["train", "--help"],
        ["caption"],
        ["caption", "a", "--beam", "0"],
        ["train", "-o", "r"],
    ],
)
def test_help_and_usage_errors_do_not_import_torch(arguments, tmp_path):
    command = [sys.executable, "-X", "importtime", "-m", "vidtell", *arguments]
    result = subprocess.run(command, capture_output=True, text=True, cwd=tmp_path)
    assert result.returncode == (0 if "--help" in arguments else 2)
    imported = {line.rpartition("|")[2].strip() for line in result.stderr.splitlines()}
    assert "typer" in imported
    assert "torch" not in imported


def test_offline_with_no_backbone_one_line_says_what_to_download(samples, tmp_path):
    command = [sys.executable, "-m", "vidtell", "caption", samples]
    with socket.socket() as hub:
        hub.bind(("127.0.0.1", 0))  # ours, and not listening, so every connection is refused
        address = f"http://127.0.0.1:{hub.getsockname()[1]}"
        offline = os.environ | {"HF_HUB_CACHE": str(tmp_path), "HF_ENDPOINT": address}
        offline["XDG_CACHE_HOME"] = str(tmp_path)
        result = subprocess.run(command, capture_output=True, text=True, env=offline)
    (line,) = result.stderr.splitlines()
    assert result.returncode == 2
    assert "hf download google/siglip-base-patch16-224" in line
    assert "hf download microsoft/xclip-base-patch32" in line
    assert "SmolVLM2-500M-Video-Instruct config.json model.safetensors tokenizer.json" in line


@pytest.mark.parametrize("name", SHIPPED)
def test_a_shipped_model_is_small(name):
    assert 1e6 < sum(file.stat().st_size for file in SHIPPED[name].iterdir()) <= 30e6


@pytest.mark.parametrize(
    ("file", "content", "said"),
    [
        ("weights.safetensors", "junk", "damaged"),
        ("vocabulary.json", '{"format": 1, "words": ["a"]}', "from another model"),
        ("model.json", '{"format": 2}', "format 2, but this vidtell reads 1"),
        ("model.json", "{", "cannot be read"),
    ],
)
def test_a_damaged_model_is_named(tmp_path, file, content, said):
    folder = shutil.copytree(SHIPPED["fast"], tmp_path / "model")
    (folder / file).write_text(content)
    with pytest.raises(vidtell.VidtellError, match=said):
        vidtell.load(folder)
