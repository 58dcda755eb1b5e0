"""Reading videos in another process, so that one which crashes or stalls FFmpeg fails alone.

`multiprocessing` would either fork torch's threads or import the user's script a second time.
"""

import atexit
import os
import pickle
import signal
import subprocess
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import Any

from vidtell.errors import VideoError
from vidtell.video.worker import Failure, Sign

STALL = 60
"""The seconds for which a decoder may get nowhere. A file may take any time in all."""

_START = "import sys; from vidtell.video.worker import serve; serve(int(sys.argv[1]))"


@dataclass(frozen=True)
class Job:
    path: Path
    task: Callable[[Path, Callable[[Any], None]], object]
    """Called in the decoder with the path and a function that sends a reply. It must pickle."""


@dataclass(frozen=True)
class _Lost:
    """The decoder has crashed or stalled."""

    cause: str
    begun: bool
    """Whether it was at work on the job, and not idle or starting."""


class _Process:
    """A decoder, and the thread that does all the waiting on its pipes."""

    def __init__(self) -> None:
        settings = {"PYTHONPATH": os.pathsep.join(map(str, sys.path)), "OPENBLAS_NUM_THREADS": "1"}
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-c", _START, str(os.getpid())],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=os.environ | settings,
            process_group=0,  # out of reach of Ctrl-C, which is for this process to answer
        )
        self.room = threading.Semaphore()
        """How many more replies may be read before they are asked for."""
        self._jobs: SimpleQueue[bytes | None] = SimpleQueue()
        self._replies: SimpleQueue[object] = SimpleQueue()
        self._heard = threading.Event()
        self._begun = False
        threading.Thread(target=self._relay, name="vidtell-decoder", daemon=True).start()

    def submit(self, job: Job) -> None:
        # The decoder has a working folder and a /dev/stdin of its own.
        self._jobs.put(pickle.dumps((Path(os.path.realpath(job.path)), job.task)))

    def receive(self) -> object:
        # Counting short waits, in place of reading a clock, leaves out time spent suspended.
        silence = 0
        while silence < STALL:
            self._heard.clear()
            with suppress(Empty):
                reply = self._replies.get(timeout=1)
                self.room.release()
                return reply
            silence = 0 if self._heard.is_set() else silence + 1
        return _Lost(f"the decoder stalled, with no progress in {STALL} seconds", self._begun)

    def stop(self) -> None:
        self._process.kill()
        self._jobs.put(None)
        self.room.release()
        with suppress(subprocess.TimeoutExpired):  # a dead disk can hold even a killed process
            self._process.wait(1)

    def _relay(self) -> None:
        jobs, replies = self._process.stdin, self._process.stdout
        assert jobs and replies
        with suppress(OSError, EOFError, pickle.UnpicklingError), jobs, replies:
            while job := self._jobs.get():
                jobs.write(job)
                jobs.flush()
                reply = None
                while reply is not Sign.DONE and not isinstance(reply, Failure):
                    self.room.acquire()
                    while (reply := pickle.load(replies)) is Sign.ALIVE or reply is Sign.BEGUN:
                        self._begun |= reply is Sign.BEGUN
                        self._heard.set()
                    self._replies.put(reply)
                self._begun = False
        status = self._process.wait()
        how = signal.strsignal(-status) if status < 0 else f"exit status {status}"
        self._replies.put(_Lost(f"the decoder crashed ({str(how).lower()})", self._begun))


_idle: list[_Process] = []


def start_decoder() -> None:
    """Have a decoder get ready while this process does something else."""
    if not _idle:
        _idle.append(_Process())


@atexit.register
def stop_decoders() -> None:
    """End the idle decoders."""
    with suppress(IndexError):
        while True:
            _idle.pop().stop()


if os.name == "posix":
    os.register_at_fork(after_in_child=_idle.clear)  # their threads stay with the parent


def run_jobs(
    jobs: Iterable[Job], ahead: int = 1, room: int = 2
) -> Iterator[tuple[Job, Iterator[Any]]]:
    """Yield each job with its replies, which end in a `VideoError` if it fails. Read them all.

    The decoder is given `ahead` jobs beyond that one, and waits once `room` replies are unread.
    """
    remaining = iter(jobs)
    pending: deque[Job] = deque()
    process: _Process | None = None

    def replies(job: Job) -> Iterator[Any]:
        nonlocal process
        for last_try in (False, True):
            if process is None:
                process = _take(room, fresh=last_try)
                for waiting in pending:
                    process.submit(waiting)
            reply = process.receive()
            while reply is not Sign.DONE and not isinstance(reply, Failure | _Lost):
                yield reply
                reply = process.receive()
            if isinstance(reply, _Lost):
                process.stop()
                process = None
                if not (reply.begun or last_try):
                    continue
            pending.popleft()
            if reply is Sign.DONE:
                return
            raise VideoError(job.path, reply.cause)

    try:
        while True:
            for job in islice(remaining, 1 + ahead - len(pending)):
                pending.append(job)
                if process:
                    process.submit(job)
            if not pending:
                return
            yield pending[0], replies(pending[0])
    finally:
        if process and pending:
            process.stop()
        elif process:
            _idle.append(process)


def _take(room: int, fresh: bool) -> _Process:
    try:
        process = _Process() if fresh else _idle.pop()
    except IndexError:
        process = _Process()
    process.room = threading.Semaphore(room)
    return process
