import csv
import io
import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from vidtell.data import read_predictions
from vidtell.errors import VidtellError
from vidtell.output import FORMATS, write_rows
from vidtell.output.rows import Row, VideoRows
from vidtell.progress import reporter


def document(format, row):
    return FORMATS[format].document(VideoRows((row,), split=False)).encode().decode()


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.text(st.sampled_from('=+-@\t\r\n\x1b\u2028",; é男\udce9'), min_size=1))
def test_any_name_stays_text_on_its_own_row(name):
    row = Row(name, name, 0, 1.5, "A cat.", 0.5)
    (line,) = document("jsonl", row).splitlines()
    assert [json.loads(line)] == json.loads(document("json", row)) == [row._asdict()]
    (line,) = document("text", row).splitlines()
    assert line.split("\t")[1:] == ["A cat."]
    assert "\x1b" not in line
    table = document("csv", row)
    assert table.startswith("\ufeffvideo,id,")
    (cells,) = csv.DictReader(io.StringIO(table[1:], newline=""))
    assert cells["video"][0] not in "=+-@\t\r"
    assert cells["caption"] == "A cat."


def test_score_reads_the_rows_back(tmp_path):
    rows = [
        Row("v/-a.mp4", "-a", 0, 2, "Une fenêtre.", 0.4),
        Row("v/b/c.mov", "b/c", 0, 3, "猫", 1),
    ]
    for kind in ("csv", "json", "jsonl"):
        write_rows(tmp_path / f"out.{kind}", rows, overwrite=False)
        assert read_predictions(tmp_path / f"out.{kind}") == {"-a": "Une fenêtre.", "b/c": "猫"}


def test_a_table_replaces_a_file_only_if_asked_and_names_its_backup(tmp_path, capsys):
    path, rows = tmp_path / f"{'long' * 20}.csv", [Row("a.mp4", "a", 0, 2, "A cat.", 0.4)]
    path.write_text("corrected")
    with pytest.raises(VidtellError, match="--overwrite"):
        write_rows(path, rows, overwrite=False)
    for _ in range(2):
        write_rows(path, rows, overwrite=True, report=reporter(verbose=True))
    (backup,) = set(tmp_path.iterdir()) - {path}
    assert backup.read_text() == "corrected" and backup.name in capsys.readouterr().err
    assert "A cat." in path.read_text()
    for name in ("out.srt", "out.xmp", "out.mp4"):
        with pytest.raises(VidtellError):
            write_rows(tmp_path / name, rows, overwrite=True)
