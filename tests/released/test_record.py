"""Outputs, with their records, that release 0.2.0's `vidtell caption -o` wrote."""

import csv
import json
import shutil
from pathlib import Path

import pytest

COMMANDS = {
    "out.csv": ("--scenes",),
    "out.json": (),
    "subtitles": ("--format", "srt"),
}


@pytest.fixture(autouse=True)
def copied(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(Path(__file__).parent / "outputs", tmp_path / "copy"))


def read(output):
    if output == "subtitles":
        return sorted((str(file), file.read_text()) for file in Path(output).rglob("*.srt"))
    text = Path(output).read_text("utf-8-sig")
    return json.loads(text) if output == "out.json" else list(csv.DictReader(text.splitlines()))


@pytest.mark.parametrize("output", COMMANDS)
def test_it_opens_whole_and_goes_on(run, output):
    command = ("caption", "videos", *COMMANDS[output], "-o", output)
    lines = Path("out.json").read_text().splitlines()  # 0.2.0 wrote JSON Lines there
    before = [json.loads(line) for line in lines] if output == "out.json" else read(output)
    assert run(*command).err == "Videos: 0 captioned, 2 already there, 0 failed\n"
    assert read(output) == before

    shutil.copy("videos/2019/b.mp4", "videos/2019/c.mp4")
    assert run(*command).err == "Videos: 1 captioned, 2 already there, 0 failed\n"
    assert [row for row in read(output) if "2019/c" not in str(row)] == before != read(output)


def test_its_json_lines_keep_the_rows_of_videos_that_are_not_named(run):
    assert run("caption", "videos/a.mp4", "-o", "out.json").code == 0
    assert [row["id"] for row in read("out.json")] == ["a", "2019/b"]


def test_corrections_to_it_are_noticed_and_kept(run):
    corrected = Path("out.json").read_text().replace('"caption": "', '"caption": "Mine: ')
    Path("out.json").write_text(corrected)
    assert "has been edited" in run("caption", "videos", "-o", "out.json").err
    assert "0 captioned" in run("caption", "videos", "-o", "out.json", "--overwrite").err
    assert Path("out.backup-1.json").read_text() == corrected


def test_the_fast_model_goes_on_with_it_too_but_no_other(run):
    command = ("caption", "videos", "--scenes", "-o", "out.csv", "--model")
    assert "another --model" in run(*command, Path(__file__).parent / "format-1/finished").err
    assert "0 captioned, 2 already there" in run(*command, "fast").err
