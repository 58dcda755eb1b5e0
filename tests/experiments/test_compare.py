import csv
import json
from statistics import fmean

import pytest

RECIPE = """
[model]
hidden = 32
pathway = 32
attention = 8
embedding = 16
[training]
epochs = 15
validations = 1
rate = 0.02
[compare]
systems = ["con", "appearance", "motion"]
seeds = [0, 1]
published = "msvd"
"""


def test_the_table_agrees_with_evaluate_and_resumes(run, toy_world, tmp_path):
    data, out = toy_world(tmp_path), tmp_path / "out"
    (tmp_path / "r.toml").write_text(RECIPE)
    first = run("compare", tmp_path / "r.toml", *data, "-o", out)
    assert first.code == 0
    assert first.out == (out / "table.md").read_text(encoding="utf-8")
    assert "Scored on 20 of 20 test clips" in first.out
    assert (out / "table.png").read_bytes().startswith(b"\x89PNG")

    rows = csv.DictReader((out / "table.csv").read_text().splitlines())
    cider = {row["system"]: row for row in rows if row["metric"] == "cider"}
    alone = [run("evaluate", *data, "--model", out / f"con/seed-{s}", "--json") for s in (0, 1)]
    mean = fmean(json.loads(result.out)["cider"] for result in alone)
    single = max(float(cider[name]["mean"]) for name in ("appearance", "motion"))
    assert float(cider["con"]["mean"]) == pytest.approx(mean, abs=0.01)
    assert float(cider["con"]["gain_percent"]) == pytest.approx(100 * (mean / single - 1), abs=0.01)
    assert float(cider["motion"]["p"]) < 0.05
    assert cider["con"]["published"] == "65.2"

    kept = out / "con/seed-0/predictions.jsonl"
    scored = run("score", kept, "--references", data[1], "--json")
    assert json.loads(scored.out)["cider"] == json.loads(alone[0].out)["cider"]

    (out / "motion/seed-1").rename(tmp_path / "gone")
    again = run("compare", tmp_path / "r.toml", *data, "-o", out)
    assert again.err.count("already finished") == 5
    assert again.out == first.out


@pytest.mark.parametrize(("clip", "use"), [("clip2", "trained"), ("clip6", "validated")])
def test_clips_that_training_saw_are_not_reported_on(run, toy_world, tmp_path, clip, use):
    (tmp_path / "r.toml").write_text(RECIPE)
    (tmp_path / "list.txt").write_text(f"clip1\n{clip}\n")
    options = ("--clips", tmp_path / "list.txt", "-o", tmp_path / "out")
    result = run("compare", tmp_path / "r.toml", *toy_world(tmp_path), *options)
    assert result.code == 2
    assert f"also {use} on: '{clip}'" in result.err
