"""`vidtell caption -o`, with real videos and a toy model."""

import io
import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import av
import pytest

import vidtell
from vidtell.files import claim
from vidtell.library.record import record_path


@pytest.fixture
def caption(run, here):
    return lambda *arguments: run("caption", "--model", here / "model", *arguments)


def rows(path):
    return [json.loads(line) for line in Path(path).read_text().splitlines()]


def cue_times(path):
    with av.open(str(path)) as file:
        return [
            (cue.pts / 1000, (cue.pts + cue.duration) / 1000) for cue in file.demux() if cue.size
        ]


@pytest.mark.parametrize("output", ["out.csv", "out.json", "new/out.txt"])
def test_added_and_changed_videos_alone_are_captioned(caption, toy, output):
    first = caption("videos", "--scenes", "-o", output)
    assert (first.code, first.out) == (0, "")
    toy.write_video(Path("videos/b.mp4"), 7)
    toy.write_video(Path("videos/c.mp4"), 8)
    assert "2 captioned, 2 already there" in caption("videos", "--scenes", "-o", output).err
    caption("videos", "--scenes", "-o", fresh := Path(output).with_stem("fresh"))
    assert Path(output).read_bytes() == fresh.read_bytes()


def test_a_finished_output_is_not_touched_and_needs_no_torch(caption):
    caption("videos", "-o", "out.csv")
    before = Path("out.csv").stat()
    call = ["-X", "importtime", "-m", "vidtell", "caption", "videos", "--model", "model"]
    again = subprocess.run([sys.executable, *call, "-o", "out.csv"], capture_output=True, text=True)
    assert again.returncode == 0 and "0 captioned, 3 already there" in again.stderr
    assert "torch" not in {line.rpartition("|")[2].strip() for line in again.stderr.splitlines()}
    assert Path("out.csv").stat().st_ctime_ns == before.st_ctime_ns


def test_another_directory_or_a_copy_of_everything_doubles_nothing(caption, here, monkeypatch):
    caption("videos", "-o", "out.jsonl")
    monkeypatch.chdir("videos")
    assert "3 already there" in caption(".", "-o", "../out.jsonl").err
    assert [row["video"] for row in rows("../out.jsonl")] == ["a.mp4", "c.mp4", "2019/d.mp4"]
    monkeypatch.chdir(shutil.copytree(here, here.with_name("copy")))
    assert "3 already there" in caption("videos", "-o", "out.jsonl", "--model", "model").err
    assert [row["id"] for row in rows("out.jsonl")] == ["a", "c", "2019/d"]


def test_other_settings_are_named_and_replace_the_file_only_if_asked(caption):
    caption("videos", "-o", "out.jsonl")
    before = rows("out.jsonl")
    for options in ("--beam 1", "--scenes", "--style brief", "--model other"):
        refused = caption("videos", "-o", "out.jsonl", *options.split())
        assert refused.code == 2 and f"made with another {options.split()[0]};" in refused.err
    assert caption("videos", "-o", "out.jsonl", "--style", "detailed").code == 0
    shutil.copy("other/weights.safetensors", "model")
    assert "another --model" in caption("videos", "-o", "out.jsonl").err
    assert rows("out.jsonl") == before
    assert "3 captioned" in caption("videos", "-o", "out.jsonl", "--overwrite").err
    assert len(rows("out.jsonl")) == 3 and rows("out.jsonl") != before


def test_somebodys_file_is_kept_even_by_an_overwrite_that_has_no_rows(caption):
    Path("out.csv").write_text("my notes")
    assert caption("videos", "-o", "out.csv").code == 2
    assert not list(Path().glob(".*"))
    assert caption("missing.mp4", "-o", "out.csv", "--overwrite").code == 1
    assert Path("out.csv").read_text() == "my notes"


def test_videos_named_one_at_a_time_gather_in_one_file(caption):
    caption("videos/a.mp4", "-o", "out.txt")
    assert "keeps the rows of 1 video" in caption("videos/c.mp4", "-o", "out.txt").err
    both = caption("videos/a.mp4", "videos/c.mp4").out
    assert Path("out.txt").read_text() == both
    Path("videos/c.mp4").unlink()
    assert caption("videos/a.mp4", "videos/c.mp4", "-o", "out.txt").code == 1
    assert Path("out.txt").read_text() == both


def test_failures_are_listed_and_tried_again(caption, toy):
    Path("videos/b.mp4").touch()
    first = caption("videos", "-o", "out.jsonl")
    assert first.code == 1
    assert first.err.splitlines() == [
        "videos/b.mp4: the file is empty",
        "Videos: 3 captioned, 0 already there, 1 failed:",
        "  videos/b.mp4",
    ]
    toy.write_video(Path("videos/b.mp4"), 7)
    assert caption("videos", "-o", "out.jsonl").code == 0
    assert [row["id"] for row in rows("out.jsonl")] == ["a", "b", "c", "2019/d"]


@pytest.mark.parametrize(("output", "kind"), [("out.csv", "csv"), ("subtitles", "srt")])
def test_a_second_run_at_once_is_refused(caption, output, kind):
    record = record_path(Path(output)) if kind == "csv" else Path(output, ".vidtell/folder")
    with claim(Path(output), record.with_suffix(".lock")):
        second = caption("videos", "--format", kind, "-o", output)
    assert second.code == 2 and "another vidtell is writing it" in second.err


def test_a_pipe_or_a_descriptor_is_written_like_standard_output(caption):
    printed = caption("videos", "--format", "csv").out
    os.mkfifo("pipe.csv")
    pipe = os.open("pipe.csv", os.O_RDONLY | os.O_NONBLOCK)
    assert caption("videos", "-o", "pipe.csv").code == 0
    assert os.read(pipe, 10_000).decode() == printed
    os.close(pipe)
    with Path("log").open("w") as log:
        print("earlier", file=log, flush=True)
        assert caption("videos", "--format", "csv", "-o", f"/dev/fd/{log.fileno()}").code == 0
    assert Path("log").read_bytes().decode() == "earlier\n" + printed
    assert not list(Path().glob(".*"))


def test_scenes_show_their_times_and_subtitles_ask_for_them(caption):
    lines = caption("videos/a.mp4", "--scenes").out.splitlines()
    assert len(lines) > 1
    assert re.fullmatch(r"00:00:00\.000-00:00:0[48]\.000\t[\w .]+", lines[0])
    assert "\t" not in caption("videos/a.mp4").out
    caption("videos/a.mp4", "--scenes", "-o", "out.jsonl")
    for output in ("out.srt", "OUT.VTT"):
        assert caption("videos/a.mp4", "-o", output).code == 0
        assert cue_times(output) == [(row["start"], row["end"]) for row in rows("out.jsonl")]
    assert caption("videos/a.mp4", "--format", "srt").out == Path("out.srt").read_text()
    caption("videos/a.mp4", "--no-scenes", "-o", "whole.srt")
    assert cue_times("whole.srt") == [(0, 12)]


def test_several_videos_subtitles_cannot_share_a_file(caption):
    for options in (["--format", "vtt"], ["-o", "out.srt"]):
        refused = caption("videos", *options)
        assert refused.code == 2 and "-o FOLDER" in refused.err
    caption("videos/a.mp4", "-o", "out.srt")
    assert "another video's subtitles" in caption("videos/c.mp4", "-o", "out.srt").err


def test_namesakes_get_subtitles_of_their_own(caption, toy):
    toy.write_video(Path("videos/a.avi"), 5, shots=4)
    toy.write_video(Path("videos/C.mov"), 6, shots=5)
    assert caption("videos", "--format", "srt", "-o", "out").code == 0
    ends = {str(file): cue_times(file)[-1][1] for file in Path("out").rglob("*.srt")}
    assert ends == {
        "out/a.avi.srt": 16,
        "out/a.mp4.srt": 12,
        "out/C.srt": 20,
        "out/c (2).srt": 8,
        "out/2019/d.srt": 4,
    }


def test_subtitles_beside_the_videos_spare_corrected_and_foreign_ones(caption, toy):
    command = ("videos", "--format", "srt", "-o", "videos")
    Path("videos/c.srt").write_text("downloaded")
    first = caption(*command)
    assert first.code == 1 and "videos/c.srt already exists" in first.err
    assert Path("videos/c.srt").read_text() == "downloaded"
    Path("videos/c.srt").unlink()
    Path("videos/a.srt").write_text("corrected")
    assert caption(*command).err == "Videos: 1 captioned, 2 already there, 0 failed\n"
    toy.write_video(Path("videos/a.mp4"), 9)
    assert "a.srt has been edited" in caption(*command).err
    assert Path("videos/a.srt").read_text() == "corrected"
    replaced = caption(*command, "--overwrite").err
    assert "1 captioned, 2 already there" in replaced and "videos/a.backup-1.srt" in replaced
    assert Path("videos/a.backup-1.srt").read_text() == "corrected"
    assert cue_times("videos/a.srt") == [(0, 4)]


def snapshot():
    return {file: file.read_bytes() for file in Path().rglob("*") if file.is_file()}


@pytest.mark.parametrize(
    "arguments",
    [
        "videos/a.mp4 -o videos/a.mp4",
        "-o videos/a.mp4 videos/c.mp4",
        "videos -o new.MOV",
        "videos -o soft.csv",
        "videos -o hard.csv",
        "videos/c.mp4 -o unnamed",
        "videos/c.mp4 -o hard.srt",
        "videos notes.txt -o videos/../notes.txt",
        "videos -o model/model.json",
        "videos -o other/vocabulary.json",
        "videos -o clip.xmp",
        "videos -o table.XLSX --format csv",
        "videos -o out.csv.gz",
        "videos -o out.csv --format jsonl",
        "videos --format xml",
    ],
)
def test_no_input_or_video_is_written_and_no_extension_gets_another_format(caption, arguments):
    Path("soft.csv").symlink_to("videos/a.mp4")
    for name in ("hard.csv", "hard.srt", "unnamed"):
        Path(name).hardlink_to("videos/a.mp4")
    Path("notes.txt").write_text("my notes")
    before = snapshot()
    refused = caption("--overwrite", *arguments.split())
    assert (refused.code, len(refused.err.splitlines())) == (2, 1)
    assert snapshot() == before


def test_a_subtitle_folder_spares_inputs_and_links_to_videos(caption):
    Path("videos/a.srt").symlink_to("c.mp4")
    Path("videos/2019/d.srt").write_text("an input")
    before = snapshot()
    result = caption(
        "videos", "videos/2019/d.srt", "--format", "srt", "-o", "videos", "--overwrite"
    )
    assert result.code == 1 and "d.srt: is an input" in result.err
    assert before.items() < snapshot().items()


@pytest.mark.parametrize("options", [[], ["--beam", "1"]])
def test_following_the_advice_keeps_corrections_in_a_named_copy(caption, toy, options):
    caption("videos", "-o", "out.csv")
    for number in (1, 2):
        corrected = Path("out.csv").read_text() + f"note {number}"
        Path("out.csv").write_text(corrected)
        toy.write_video(Path(f"videos/new{number}.mp4"), number)
        assert "add --overwrite" in caption("videos", "-o", "out.csv", *options).err
        again = caption("videos", "-o", "out.csv", "--overwrite", *options)
        assert again.code == 0 and f"kept as out.backup-{number}.csv" in again.err
        assert Path(f"out.backup-{number}.csv").read_text() == corrected
    assert caption("videos", "-o", "out.csv", "--overwrite", "--beam", "3").code == 0
    assert len(list(Path().glob("*backup*"))) == 2


def test_subtitles_of_an_unplugged_video_are_backed_up_before_anothers_replace_them(caption):
    caption("videos/2019/d.mp4", "-o", "out.srt")
    before = Path("out.srt").read_text()
    shutil.rmtree("videos/2019")
    assert "out.backup-1.srt" in caption("videos/a.mp4", "-o", "out.srt", "--overwrite").err
    assert Path("out.backup-1.srt").read_text() == before != Path("out.srt").read_text()


def test_json_is_one_array_in_a_file_and_on_standard_output(caption):
    lines = caption("videos", "--scenes", "--format", "jsonl").out.splitlines()
    printed = caption("videos", "--scenes", "--format", "json").out
    assert json.loads(printed) == [json.loads(line) for line in lines]
    caption("videos", "--scenes", "-o", "OUT.JSON")
    assert Path("OUT.JSON").read_text() == printed
    for nothing in ("missing.mp4", "model"):
        assert json.loads(caption(nothing, "--format", "json").out) == []


def test_redirected_output_is_utf8_with_its_line_ends_untouched(caption, monkeypatch):
    """Windows gives a redirected program its local code page, and turns LF into CR LF."""
    Path("videos/a.mp4").rename("猫.mp4")
    out, err = (io.TextIOWrapper(io.BytesIO(), "cp1252", newline="\r\n") for _ in range(2))
    with monkeypatch.context() as patch:
        patch.setattr(sys, "stdout", out)
        patch.setattr(sys, "stderr", err)
        caption("猫.mp4", "犬.mp4", "--format", "csv")
    written = out.buffer.getvalue().decode()
    assert written.count("\r") == written.count("\r\n") == 2 and "\n猫.mp4,猫," in written
    assert err.buffer.getvalue().decode().startswith("犬.mp4: no such file or directory\n")


def test_python_gets_rows_failures_and_notes_and_nothing_is_printed(here, capfd):
    Path("videos/b.mp4").touch()
    Path("videos/#recycle").mkdir()
    plain = vidtell.caption_files("videos", model="model")
    assert [row.id for row in plain.rows] == ["a", "c", "2019/d"]
    assert [failure.path.name for failure in plain.failures] == ["b.mp4"]
    assert ["Skipped 1 item" in note for note in plain.notes] == [True]
    assert not list(Path().glob(".*"))
    for output, format in [("out.jsonl", None), ("subtitles", "vtt")] * 2:
        options = {"model": "model", "format": format, "scenes": False}
        assert vidtell.caption_files([Path("videos")], output, **options).rows == plain.rows
    assert rows("out.jsonl") == [row._asdict() for row in plain.rows]
    assert capfd.readouterr() == ("", "")
