import csv
import json

from hypothesis import given, settings
from hypothesis import strategies as st

from vidtell.data import read_predictions
from vidtell.output.rows import Row, row_writer, to_csv


def written(path, kind, *rows):
    with row_writer(path, kind) as write:
        for row in rows:
            write(row)
    return path.read_bytes().decode("utf-8-sig")


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.text(st.sampled_from('=+-@\t\r\n\x1b\u2028",; é男\udce9'), min_size=1))
def test_any_name_stays_text_on_its_own_row(tmp_path_factory, name):
    path, row = tmp_path_factory.mktemp("rows") / "out", Row(name, name, 0, 1.5, "A cat.", 0.5)
    (line,) = written(path, "jsonl", row).splitlines()
    assert json.loads(line) == row._asdict()
    (line,) = written(path, "text", row).splitlines()
    assert line.split("\t")[1:] == ["A cat."]
    assert "\x1b" not in line
    written(path, "csv", row)
    with path.open(encoding="utf-8-sig", newline="") as file:
        (cells,) = csv.DictReader(file)
    assert cells["video"][0] not in "=+-@\t\r"
    assert cells["caption"] == "A cat."
    assert path.read_bytes() == to_csv([row]).encode()
    assert to_csv([row]).startswith("\ufeffvideo,id,")


def test_score_reads_the_rows_back(tmp_path):
    rows = [
        Row("v/-a.mp4", "-a", 0, 2, "Une fenêtre.", 0.4),
        Row("v/b/c.mov", "b/c", 0, 3, "猫", 1),
    ]
    for kind in ("csv", "jsonl"):
        written(tmp_path / f"out.{kind}", kind, *rows)
        assert read_predictions(tmp_path / f"out.{kind}") == {"-a": "Une fenêtre.", "b/c": "猫"}
