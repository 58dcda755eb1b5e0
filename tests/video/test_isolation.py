"""Real decoder processes, really killed and stopped."""

import importlib
import os
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import pytest

from vidtell.video import isolation
from vidtell.video.frames import send_samples
from vidtell.video.isolation import Task, run_tasks
from vidtell.video.spec import FrameSpec

TASKS = """
import os, sys, time
from vidtell.video.container import open_video, read_packets

def introduce(path, send):
    print("a stray line")
    send((os.getpid(), "torch" in sys.modules))

def hang(path, send):
    send(os.getpid())
    time.sleep(600)

def dawdle(path, send):
    with open_video(path) as (container, _):
        send(sum(time.sleep(0.1) or 1 for _ in read_packets(container)))

def blunder(path, send):
    raise ValueError("no such colour")
"""
READ = partial(send_samples, channels={"v": FrameSpec(frames=2, phase=0.5, size=16)}, spans=[None])


@pytest.fixture(scope="module")
def tasks(tmp_path_factory):
    """They are found as a notebook's would be: on a path that was added while running."""
    folder = tmp_path_factory.mktemp("tasks")
    (folder / "decoder_tasks.py").write_text(TASKS)
    isolation.stop_readers()
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(folder)
        yield importlib.import_module("decoder_tasks")


@pytest.fixture
def video(film, write_video, tmp_path):
    return write_video(tmp_path / "a.mp4", film([30]), rate=1)


def outcomes(queue, meddle=lambda reply: None):
    """Each task's last reply, or its error."""
    found = []
    for _, replies in run_tasks(queue):
        for reply in replies:
            meddle(reply)
        found.append(reply)
    return found


def wait_until_gone(pid):
    for _ in range(200):
        state = subprocess.run(["ps", "-o", "stat=", "-p", str(pid)], capture_output=True).stdout
        if not state.strip() or state.strip().startswith(b"Z"):
            return
        time.sleep(0.05)
    os.kill(pid, signal.SIGKILL)
    pytest.fail("the decoder was left behind")


@pytest.mark.parametrize(
    ("sign", "cause"),
    [
        (signal.SIGKILL, "the decoder crashed (killed"),
        (signal.SIGSEGV, "the decoder crashed (segmentation fault"),
        (signal.SIGSTOP, "the decoder stalled"),
        (0, "the decoder stalled"),
    ],
)
def test_a_crash_or_a_stall_costs_only_its_file(tasks, video, monkeypatch, sign, cause):
    hit = []

    def meddle(reply):
        monkeypatch.setattr(isolation, "STALL", 60)
        if isinstance(reply, int):
            monkeypatch.setattr(isolation, "STALL", 1)
            hit.append(reply)
            os.kill(reply, sign)

    def queue():
        yield from (Task(video, READ), Task(Path("bad.mp4"), tasks.hang), Task(video, READ))
        monkeypatch.setattr(isolation, "STALL", 60)  # for the new decoder to start in
        yield Task(video, READ)

    before, error, *after = outcomes(queue(), meddle)
    assert str(error).startswith(f"bad.mp4: {cause}")
    assert [picked.end for picked in (before, *after)] == [30, 30, 30]
    wait_until_gone(*hit)


def test_a_slow_file_is_not_a_stall(tasks, video, monkeypatch):
    outcomes([Task(video, READ)])
    monkeypatch.setattr(isolation, "STALL", 2)
    assert outcomes([Task(video, tasks.dawdle)]) == [30]


def test_a_decoder_has_no_torch_is_kept_and_survives_an_exception(tasks, video):
    first, error = outcomes([Task(video, tasks.introduce), Task(video, tasks.blunder)])
    assert error.cause == "cannot be decoded (ValueError: no such colour)"
    assert outcomes([Task(video, tasks.introduce)]) == [first] == [(first[0], False)]


def test_no_file_is_blamed_for_a_decoder_that_died_idle(tasks, video):
    [(pid, _)] = outcomes([Task(video, tasks.introduce)])
    os.kill(pid, signal.SIGKILL)
    assert outcomes([Task(video, READ)])[0].end == 30


def test_giving_up_ends_the_decoder(tasks, video):
    running = run_tasks([Task(video, tasks.hang)])
    pid = next(next(running)[1])
    running.close()
    wait_until_gone(pid)


def test_a_relative_path_follows_the_working_folder(video, monkeypatch):
    outcomes([Task(video, READ)])
    monkeypatch.chdir(video.parent)
    assert outcomes([Task(Path(video.name), READ)])[0].end == 30


def test_threads_get_their_own_replies(film, write_video, tmp_path):
    videos = [write_video(tmp_path / f"{n}.mp4", film([10 * n])) for n in (1, 2)]
    with ThreadPoolExecutor(2) as threads:
        found = list(threads.map(lambda video: outcomes([Task(video, READ)] * 9), videos))
    assert [[picked.end for picked in own] for own in found] == [[1] * 9, [2] * 9]


@pytest.mark.parametrize("ending", ["exits", "is killed", "is killed with its decoder stopped"])
def test_an_unguarded_script_leaves_no_decoder_however_it_ends(tasks, tmp_path, ending):
    script = Path(tasks.__file__).with_name("script.py")
    script.write_text(
        "import decoder_tasks, pathlib, sys\n"
        "from vidtell.video.isolation import Task, run_tasks\n"
        "running = run_tasks([Task(pathlib.Path('a.mp4'), decoder_tasks.hang)])\n"
        "print(next(next(running)[1]), flush=True)\n"
        "sys.stdin.read()\n"
    )
    (tmp_path / "av.py").write_text("raise SystemExit('a file among the videos was imported')")
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    command = [sys.executable, script]
    with subprocess.Popen(command, cwd=tmp_path, start_new_session=True, **pipes) as parent:
        pid = int(parent.stdout.readline())
        if "stopped" in ending:
            os.kill(pid, signal.SIGSTOP)
            time.sleep(0.2)
        if "killed" in ending:
            parent.kill()
        parent.stdin.close()
        wait_until_gone(pid)
        assert parent.stderr.read() == b""
