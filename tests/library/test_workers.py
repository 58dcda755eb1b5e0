"""Two real processes on loopback."""

import os
import socket
import subprocess
import sys
from pathlib import Path

import pytest

from vidtell.features.store import FeatureStore, pack

# The first worker starts only once the second has finished a video and died with another in hand.
DYING = """
import os, pathlib, time
from vidtell.captioner import Captioner
from vidtell.cli import main

def dying(self, videos, real=Captioner.describe_many, **options):
    if os.environ["RANK"] == "1":
        yield from real(self, [next(videos)], **options)
        pathlib.Path("in hand").write_text(str(next(videos)))
        os.kill(os.getpid(), 9)
    while not os.path.exists("in hand"):
        time.sleep(0.05)
    yield from real(self, videos, **options)

Captioner.describe_many = dying
main()
"""
# The first worker's one job lasts until all the second's results have reached it.
SHARING = """
import threading
from vidtell.errors import VidtellError
from vidtell.workers import join

with join("cpu") as workers:
    heard = threading.Event()

    def work(jobs):
        for job in jobs:
            assert not workers.first or heard.wait(120)
            yield job, workers.rank

    names = ["a", "a", "b", "b", "b", "caf\\udce9", "d", "d"]
    done = {}
    for index, (name, rank) in workers.share(names * workers.first, work, together=str):
        done[index] = (name, rank)
        if len(done) >= 5:
            heard.set()
    if workers.first:
        assert [done[index][0] for index in range(8)] == names
        assert len(set(done.values())) == 4
    print(workers.rank, workers.count, workers.broadcast({"done": len(done)}))
    raise VidtellError("the same fault")
"""
# After the restart one worker is late, so that the other finds only its forerunner's address.
RESTARTED = """
import os, pathlib, time
from vidtell.workers import join

again = os.environ["TORCHELASTIC_RESTART_COUNT"] == "1"
time.sleep(again and os.environ["RANK"] == "1")
with join("cpu") as workers:
    assert workers.broadcast(again)
    import torch.distributed.nn  # as models do; it keeps gloo's threads alive until Python exits

    for thread in pathlib.Path("/proc/self/task").glob("*"):  # starve them, as a busy machine does
        os.sched_setaffinity(int(thread.name), [min(os.sched_getaffinity(0))])
        if "gloo_runloop" in (thread / "comm").read_text():
            os.sched_setscheduler(int(thread.name), os.SCHED_IDLE, os.sched_param(0))
"""


@pytest.fixture
def port(monkeypatch):
    monkeypatch.setenv("GLOO_SOCKET_IFNAME", socket.if_nameindex()[0][1])  # loopback
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        return str(free.getsockname()[1])


@pytest.fixture
def machines(port):
    """Two workers with no torchrun in common to end one when the other dies."""

    def start(*arguments):
        place = {"MASTER_ADDR": "127.0.0.1", "MASTER_PORT": port, "WORLD_SIZE": "2"}
        workers = [
            subprocess.Popen(
                [sys.executable, *arguments],
                env=os.environ | place | {"RANK": rank, "OMP_NUM_THREADS": "1"},
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                text=True,
            )
            for rank in "01"
        ]
        try:
            return [(*worker.communicate(timeout=300), worker.returncode) for worker in workers]
        finally:
            for worker in workers:
                worker.kill()

    return start


@pytest.fixture
def torchrun(port):
    def start(*arguments):
        place = ["--master-addr", "127.0.0.1", "--master-port", port, "--nproc-per-node", "2"]
        command = [sys.executable, "-m", "torch.distributed.run", *place]
        return subprocess.run([*command, *arguments], capture_output=True, text=True, timeout=300)

    return start


def test_a_slow_job_holds_up_no_result_and_a_shared_error_is_told_once(machines):
    (first, one, _), (second, other, _) = machines("-c", SHARING)
    assert (first, second) == ("0 2 {'done': 8}\n", "1 2 {'done': 8}\n")
    assert (one + other).count("VidtellError: the same fault") == 1


def test_workers_find_each_other_again_when_restarted_and_leave_cleanly_when_busy(torchrun):
    restarted = torchrun("--max-restarts", "1", "--no-python", sys.executable, "-c", RESTARTED)
    assert restarted.returncode == 0, restarted.stderr


def test_captioning_goes_on_after_a_worker_is_killed(run, here, machines, torchrun):
    command = ["caption", "videos", "--model", "model", "--scenes", "--device", "cpu", "-o"]
    (_, said, status), (_, _, killed) = machines("-c", DYING, *command, "out.csv")
    assert (status, killed) == (2, -9)
    assert said == "vidtell: a worker has stopped; the same command goes on from here\n"
    assert "videos/a.mp4" in Path("out.csv").read_text()
    assert Path("in hand").read_text() not in Path("out.csv").read_text()

    again = torchrun("-m", "vidtell", *command, "out.csv")
    assert (again.returncode, again.stderr.count("already there")) == (0, 1), again.stderr
    run(*command, "alone.csv")
    assert Path("out.csv").read_bytes() == Path("alone.csv").read_bytes()


def test_two_workers_fill_a_store_as_one_does_and_speak_once(run, here, torchrun):
    Path("videos/empty.mp4").touch()
    command = ["extract", "videos", "--appearance", "./backbone", "--motion", "none", "-o"]
    shared = torchrun("-m", "vidtell", *command, "shared")
    assert shared.returncode == 1
    assert shared.stderr.count("empty.mp4: the file is empty") == 1
    assert shared.stderr.count("3 extracted, 0 already there, 1 failed") == 1
    run(*command, "alone")
    with FeatureStore(Path("shared")) as one, FeatureStore(Path("alone")) as other:
        assert list(one) == list(other)
        assert all(pack(one[clip].tracks) == pack(other[clip].tracks) for clip in other)
