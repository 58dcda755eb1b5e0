"""What release 0.1.0 wrote: a store, and a run that was stopped before its last validation."""

import json
import shutil
from pathlib import Path

import pytest

DATA = ("--captions", "captions.csv", "--features", "store")


@pytest.fixture(autouse=True)
def copied(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(Path(__file__).parent / "format-1", tmp_path / "copy"))


def test_its_model_says_what_it_said(run):
    run("evaluate", *DATA, "--model", "run", "--split", "train", "-o", "said.jsonl")
    said = [json.loads(line)["caption"] for line in Path("said.jsonl").read_text().splitlines()]
    assert said == Path("said.txt").read_text().splitlines()
    assert len(set(said)) > 5


def test_its_run_resumes_and_can_be_gone_on_from(run):
    before = Path("run/log.csv").read_text()
    resumed = run("train", "recipe.toml", *DATA, "-o", "run")
    assert (resumed.code, "Resuming from step 150 of 180" in resumed.err) == (0, True)
    assert Path("run/log.csv").read_text().startswith(before)
    assert run("train", "recipe.toml", *DATA, "--from", "run", "-o", "next").code == 0
