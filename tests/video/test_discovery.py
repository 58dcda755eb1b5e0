from pathlib import Path

from hypothesis import example, given, settings
from hypothesis import strategies as st

from vidtell.video.discovery import find_videos


def ids(*paths):
    videos, failures = find_videos(map(Path, paths))
    return [video.id for video in videos], [str(failure) for failure in failures]


def test_ids(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in [
        "a/2019/beach.MOV",
        "a/x.y.mp4",
        "a/notes.txt",
        "a/._x.mp4",
        "b/x.y.mp4",
        "c/z.mp4",
        "c/z.avi",
    ]:
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).touch()
    Path("a/loop").symlink_to(tmp_path / "a")
    Path("empty").mkdir()
    assert ids("a") == (["x.y", "2019/beach"], [])
    assert ids("a", tmp_path / "a/x.y.mp4", "a/notes.txt") == (["x.y", "2019/beach", "notes"], [])
    assert ids("a/x.y.mp4", "b") == (["a/x.y", "b/x.y"], [])
    assert ids("c", "empty") == (["z.avi", "z.mp4"], ["empty: no videos in this folder"])


def write(folder, names, content=b"\0\0\1\xba"):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)


def test_bins_snapshots_and_thumbnails_are_skipped_and_counted(tmp_path):
    folders = ["#recycle", "$RECYCLE.BIN", ".Trashes", "a/@eaDir", "a/.@__thumb", "#snapshot"]
    folders += ["@Recycle", "@Recently-Snapshot", "RECYCLER", "__MACOSX", "lost+found"]
    write(tmp_path, [f"{name}/deep/x.mp4" for name in folders] + [".trashed-17-x.mp4"])
    kept = ["#1 hits/x", "...and more", "@home/x", "Snapshots/x", "Trash/x", "recycling/x"]
    write(tmp_path, [f"{name}.mp4" for name in kept])
    notes = []
    assert sorted(video.id for video in find_videos([tmp_path], notes.append)[0]) == kept
    assert [note.split(",")[0] for note in notes] == ["Skipped 12 items"]
    assert ids(tmp_path / ".Trashes") == (["deep/x"], [])


def test_cameras_files_are_found_and_source_code_is_passed_over(tmp_path):
    videos = ["a.insv", "b.360", "c.h264", "d.265", "e.TOD", "f.VRO", "g.MOD", "h.ts", "i.MTS"]
    write(tmp_path, videos)
    write(tmp_path, ["index.ts", "go.mod", "types.d.mts"], "// é\n".encode())
    write(tmp_path, ["wide.ts"], "let a".encode("utf-16"))
    write(tmp_path, ["empty.ts"], b"")
    assert ids(tmp_path) == (list("abcdefghi"), [])


FOLDERS = ["", "2019/", "2020/", "2019/2020/"]
NAMES = [f"{f}{name}" for f in FOLDERS for name in ("a.mp4", "a.avi", "a.mp4.avi", "a.avi.avi")]


@settings(derandomize=True, max_examples=80, deadline=None)
@given(st.sets(st.sampled_from(NAMES)), st.lists(st.sampled_from(FOLDERS + NAMES), min_size=1))
@example({"2019/a.mp4", "2019/a.avi", "2020/a.mp4", "2020/a.avi"}, [""])
def test_every_file_is_found_once_and_has_its_own_id(tmp_path_factory, names, named):
    write(folder := tmp_path_factory.mktemp("ids"), names)
    paths = [folder / name for name in named if (folder / name).exists()]
    videos, _ = find_videos(paths)
    files = [folder / name for name in names if any(map((folder / name).is_relative_to, paths))]
    assert sorted(video.path for video in videos) == sorted(files)
    assert len({video.id for video in videos}) == len(files)
    assert all(f"/{video.id}" in str(video.path) for video in videos)
