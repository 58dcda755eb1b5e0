from pathlib import Path

import pytest

from vidtell.errors import VidtellError
from vidtell.files import check_output


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("refs.csv", "blob", "run/log.csv", "store/store.json", "clips/log.csv"):
        Path(name).parent.mkdir(exist_ok=True)
        Path(name).write_text("text")
    Path("run/model.json").symlink_to("../blob")
    Path("soft.csv").symlink_to("refs.csv")
    Path("hard.csv").hardlink_to("refs.csv")
    Path("raw").write_bytes(b"YUV4MPEG2 W2 H2\nFRAME\n" + b"\x80" * 6)
    Path("excel.csv").write_text("a,b", "utf-16")


INPUTS = [Path(name) for name in ("refs.csv", "missing.csv", "run", "store", "clips")]


@pytest.mark.parametrize(
    "name",
    [
        *["refs.csv", "soft.csv", "hard.csv", "run/../refs.csv", "missing.csv", "blob"],
        *["run/log.csv", "store/features.sqlite", "raw", "new.mkv", "clips"],
    ],
)
def test_what_overwrite_may_never_replace(name):
    with pytest.raises(VidtellError):
        check_output(Path(name), True, INPUTS)


@pytest.mark.parametrize("name", ["run/test.jsonl", "clips/log.csv", "excel.csv", "new/out.csv"])
def test_other_files_may_lie_among_the_inputs(name):
    check_output(Path(name), True, INPUTS)
