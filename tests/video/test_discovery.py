from pathlib import Path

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
