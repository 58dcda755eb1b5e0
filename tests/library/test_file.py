"""One output file, under any history of changes and breaks. Any bytes serve as a video here."""

import errno
import json
import os
import resource
import shutil
import time
from contextlib import suppress
from itertools import count

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from vidtell.errors import VidtellError
from vidtell.library.file import OutputFile
from vidtell.library.record import Settings
from vidtell.output.rows import Row, VideoRows
from vidtell.video.discovery import find_videos

CSV = Settings("model", "csv", "detailed", None, True)


def result(video):
    caption = f'"{video.path.read_text()}",\né'
    rows = (Row(str(video.path), video.id, n, n + 1, caption, 0.5) for n in range(2))
    return VideoRows(tuple(rows), True)


def opened(folder, name="out", settings=CSV, overwrite=False):
    return OutputFile(folder / name, find_videos([folder / "in"])[0], settings, overwrite, print)


def update(folder, name="out", settings=CSV, overwrite=False, order=list):
    """Returns the names of the videos that had to be captioned."""
    file = opened(folder, name, settings, overwrite)
    assert overwrite or not file.conflict
    for video in order(file.pending):
        file.put(video, result(video))
    file.finish()
    return [video.id for video in file.pending]


def conflict(folder, settings=CSV):
    return opened(folder, settings=settings).conflict


def is_as_new(folder, settings=CSV):
    (folder / "new").unlink(missing_ok=True)
    update(folder, "new", settings)
    return (folder / "out").read_bytes() == (folder / "new").read_bytes()


def fill(folder, names="abc"):
    (folder / "in").mkdir(parents=True, exist_ok=True)
    for name in names:
        (folder / f"in/{name}.mp4").write_text(f"film {name}")
    return folder


class Killed(BaseException):
    pass


def kill_at(patch, step):
    """Stop at one of the moments when something reaches the disk."""
    steps, replace = count(), os.replace

    def go_on():
        if next(steps) == step:
            raise Killed

    patch.setattr(os, "fsync", lambda file: go_on())
    patch.setattr(os, "replace", lambda *paths: go_on() or replace(*paths))


EVENTS = st.tuples(
    st.sampled_from(["write", "rename", "run"]), st.sampled_from("abcdef"), st.integers(0, 14)
)


@settings(derandomize=True, max_examples=60, deadline=None)
@given(
    st.sampled_from(["csv", "json", "jsonl", "text"]), st.lists(EVENTS, max_size=12), st.randoms()
)
def test_any_history_ends_as_a_first_run_would(tmp_path_factory, kind, events, chance):
    folder = fill(tmp_path_factory.mktemp("history"))
    settings = Settings("model", kind, "detailed", None, True)
    renamed = set()
    for number, (event, name, step) in enumerate(events):
        video = folder / f"in/{name}.mp4"
        if event == "run":
            with pytest.MonkeyPatch.context() as patch, suppress(Killed):
                kill_at(patch, step)
                update(folder, "out", settings, order=lambda left: chance.sample(left, len(left)))
        elif event == "write" and name not in renamed:
            video.write_text(name * (number + 1))
        elif event == "rename" and video.exists() and video.read_text().startswith("film"):
            video.rename(video.with_stem(f"{step} {name}"))
            renamed.add(name)
    with pytest.MonkeyPatch.context() as patch:
        kill_at(patch, None)
        update(folder, "out", settings)
        assert is_as_new(folder, settings)
        assert update(folder, "out", settings) == []
    assert not list(folder.glob("*backup*"))


@pytest.mark.parametrize("overwrite", [False, True])
@pytest.mark.parametrize("step", range(10))
def test_what_the_file_showed_at_a_kill_is_not_done_again(tmp_path, monkeypatch, step, overwrite):
    update(fill(tmp_path, "bd"))
    with monkeypatch.context() as patch, pytest.raises(Killed):
        kill_at(patch, step)
        update(fill(tmp_path, "ace"), overwrite=overwrite, order=reversed)
    shown = {name for name in "abcde" if f"film {name}" in (tmp_path / "out").read_text()}
    assert shown >= {"b", "d"}
    assert not shown & set(update(tmp_path, overwrite=overwrite))
    assert is_as_new(tmp_path)


def test_a_power_cut_may_tear_the_last_rows_or_the_record(tmp_path):
    file = opened(fill(tmp_path))
    for video in file.pending[:2]:
        file.put(video, result(video))
    os.truncate(tmp_path / "out", (tmp_path / "out").stat().st_size - 9)
    (record,) = (tmp_path / ".out.vidtell").iterdir()
    record.write_bytes(record.read_bytes() + b'["in/c.mp4", 6')
    assert update(tmp_path) == ["c"]
    assert is_as_new(tmp_path)


def test_a_full_disk_leaves_whole_videos_and_names_the_output(tmp_path):
    fill(tmp_path, "abcdefgh")
    usual = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (3000, usual[1]))
    try:
        with pytest.raises(OSError) as full:
            update(tmp_path)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, usual)
    assert (full.value.errno, full.value.filename) == (errno.EFBIG, str(tmp_path / "out"))
    rows = (tmp_path / "out").read_bytes().count(b"\r\n") - 1
    assert 0 < rows == 2 * (8 - len(update(tmp_path)))
    assert is_as_new(tmp_path)


@pytest.mark.parametrize(
    "edit",
    [
        lambda text: text.replace(b"film b", b"film B"),
        lambda text: text.replace(b"0.0,", b"0,").removeprefix("\ufeff".encode()),
        lambda text: text + b"my note",
        lambda text: text[: text.rindex(b"\r\n", 0, -2) + 2],
        lambda text: text[:-1],
    ],
    ids=["corrected", "saved again", "added to", "last row deleted", "last byte deleted"],
)
def test_an_edit_is_noticed_and_overwriting_it_redoes_nothing(tmp_path, edit):
    update(fill(tmp_path))
    (tmp_path / "out").write_bytes(edited := edit((tmp_path / "out").read_bytes()))
    assert "edited" in conflict(tmp_path)
    assert update(tmp_path, overwrite=True) == []
    assert (tmp_path / "out.backup-1").read_bytes() == edited
    assert is_as_new(tmp_path)
    (tmp_path / "out.backup-1").replace(tmp_path / "out")
    assert "edited" in conflict(tmp_path)


def test_an_edit_during_a_run_stops_it(tmp_path):
    file = opened(fill(tmp_path))
    first, second, third = file.pending
    file.put(first, result(first))
    os.utime(tmp_path / "out", (0, 0))
    file.put(second, result(second))
    (tmp_path / "out").write_text("corrected")
    with pytest.raises(VidtellError, match="changed it meanwhile"):
        file.put(third, result(third))
    assert (tmp_path / "out").read_text() == "corrected"


def test_a_damaged_record_vouches_for_nothing_and_a_deleted_file_starts_again(tmp_path):
    update(fill(tmp_path))
    (tmp_path / "out").unlink()
    assert update(tmp_path) == ["a", "b", "c"]
    (record,) = (tmp_path / ".out.vidtell").iterdir()
    for junk in (b"", b"\xff\n", b"[]\n", record.read_bytes() + b"7\n"):
        record.write_bytes(junk)
        assert conflict(tmp_path) == "already exists"


def test_content_decides_whether_a_video_has_changed(tmp_path):
    update(fill(tmp_path))
    os.utime(tmp_path / "in/a.mp4", (0, 0))
    time.sleep(0.02)  # a tick of the file system's clock
    times = (tmp_path / "in/b.mp4").stat()
    (tmp_path / "in/b.mp4").write_text("film B")
    os.utime(tmp_path / "in/b.mp4", ns=(times.st_atime_ns, times.st_mtime_ns))
    assert update(tmp_path) == ["b"]
    assert is_as_new(tmp_path)


def test_a_video_that_was_still_being_copied_is_done_again(tmp_path):
    file = opened(fill(tmp_path, "a"))
    (video,) = file.pending
    early = result(video)
    video.path.write_text("film a, all of it")
    file.put(video, early)
    assert update(tmp_path) == ["a"]


def test_a_removed_video_keeps_its_rows_in_place_until_overwrite(tmp_path):
    update(fill(tmp_path))
    before = (tmp_path / "out").read_bytes()
    (tmp_path / "in/b.mp4").unlink()
    assert update(tmp_path) == []
    assert (tmp_path / "out").read_bytes() == before
    assert update(tmp_path, overwrite=True) == []
    assert is_as_new(tmp_path)


@pytest.mark.parametrize("step", range(8))
def test_a_kill_while_an_edited_file_is_replaced_loses_no_edit(tmp_path, monkeypatch, step):
    update(fill(tmp_path))
    (tmp_path / "out").write_text("corrected")
    with monkeypatch.context() as patch, suppress(Killed):
        kill_at(patch, step)
        update(tmp_path, overwrite=True)
    update(tmp_path, overwrite=True)
    assert (tmp_path / "out.backup-1").read_text() == "corrected"


@pytest.mark.parametrize("mount_point_stays", [False, True])
@pytest.mark.parametrize("settings", [CSV, CSV._replace(beam=1)], ids=["same", "other settings"])
def test_an_unplugged_disks_rows_outlive_overwrite(tmp_path, settings, mount_point_stays):
    disk = fill(fill(tmp_path) / "in/disk", "xy")
    update(tmp_path)
    before = (tmp_path / "out").read_bytes()
    shutil.move(disk / "in", tmp_path / "away")
    if mount_point_stays:
        (disk / "in").mkdir()
    update(tmp_path, settings=settings, overwrite=True)
    assert sorted((tmp_path / "out").read_bytes().split(b"\r\n")) == sorted(before.split(b"\r\n"))
    (tmp_path / "away").replace(disk / "in")
    redone = [] if settings == CSV else ["disk/in/x", "disk/in/y"]
    assert update(tmp_path, settings=settings) == redone
    assert is_as_new(tmp_path, settings)


def test_a_renamed_folder_is_not_doubled_when_the_settings_change_too(tmp_path):
    old = fill(tmp_path / "in/old")
    update(tmp_path)
    old.rename(old.with_name("renamed"))
    assert len(update(tmp_path, settings=CSV._replace(beam=1), overwrite=True)) == 3
    assert is_as_new(tmp_path, CSV._replace(beam=1))


def test_a_json_array_is_whole_after_every_video_and_on_a_full_disk(tmp_path):
    as_json = CSV._replace(format="json")
    file = opened(fill(tmp_path, "abcdefgh"), settings=as_json)
    usual, saved = resource.getrlimit(resource.RLIMIT_FSIZE), 0
    resource.setrlimit(resource.RLIMIT_FSIZE, (3000, usual[1]))
    try:
        with pytest.raises(OSError):
            for video in file.pending:
                file.put(video, result(video))
                assert len(json.loads((tmp_path / "out").read_text())) == (saved := saved + 2)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, usual)
    assert len(json.loads((tmp_path / "out").read_text())) == saved > 2
    update(tmp_path, settings=as_json)
    assert is_as_new(tmp_path, as_json)


def test_a_link_and_the_permissions_outlive_putting_rows_in_order(tmp_path):
    (tmp_path / "real").touch(0o600)
    (tmp_path / "out").symlink_to("real")
    update(fill(tmp_path), order=reversed)
    assert (tmp_path / "out").is_symlink()
    private = [tmp_path / "real", *(tmp_path / ".real.vidtell").iterdir()]
    assert [file.stat().st_mode & 0o777 for file in private] == [0o600, 0o600]
    assert is_as_new(tmp_path)
