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
from vidtell.video.worker import Status

STALL = 60
"""The seconds for which a reader may make no progress. A file may take any time in all."""

_START = "import sys; from vidtell.video.worker import serve; serve(int(sys.argv[1]))"


@dataclass(frozen=True)
class Task:
    path: Path
    read: Callable[[Path, Callable[[Any], None]], object]
    """Called in the reader with the path and a function that sends a reply. It must pickle."""


@dataclass(frozen=True)
class _Lost:
    """The reader has crashed or stalled."""

    cause: str
    begun: bool
    """Whether it was at work on the task, and not idle or starting."""


class _Reader:
    """A reader process, and the thread that does all the waiting on its pipes."""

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
        self._tasks: SimpleQueue[bytes | None] = SimpleQueue()
        self._replies: SimpleQueue[object] = SimpleQueue()
        self._heard = threading.Event()
        self._begun = False
        threading.Thread(target=self._relay, name="vidtell-reader", daemon=True).start()

    def submit(self, task: Task) -> None:
        # The reader has a working folder and a /dev/stdin of its own.
        self._tasks.put(pickle.dumps((Path(os.path.realpath(task.path)), task.read)))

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
        self._tasks.put(None)
        self.room.release()
        with suppress(subprocess.TimeoutExpired):  # a dead disk can hold even a killed process
            self._process.wait(1)

    def _relay(self) -> None:
        tasks, replies = self._process.stdin, self._process.stdout
        assert tasks and replies
        with suppress(OSError, EOFError, pickle.UnpicklingError), tasks, replies:
            while task := self._tasks.get():
                tasks.write(task)
                tasks.flush()
                reply = None
                while reply is not Status.DONE:
                    self.room.acquire()
                    while (reply := pickle.load(replies)) is Status.ALIVE or reply is Status.BEGUN:
                        self._begun |= reply is Status.BEGUN
                        self._heard.set()
                    self._replies.put(reply)
                self._begun = False
        status = self._process.wait()
        how = signal.strsignal(-status) if status < 0 else f"exit status {status}"
        self._replies.put(_Lost(f"the decoder crashed ({str(how).lower()})", self._begun))


_idle: list[_Reader] = []


def start_reader() -> None:
    """Have a reader get ready while this process does something else."""
    if not _idle:
        _idle.append(_Reader())


@atexit.register
def stop_readers() -> None:
    """End the idle readers."""
    with suppress(IndexError):
        while True:
            _idle.pop().stop()


if os.name == "posix":
    os.register_at_fork(after_in_child=_idle.clear)  # their threads stay with the parent


def run_tasks(
    tasks: Iterable[Task], ahead: int = 1, room: int = 2
) -> Iterator[tuple[Path, Iterator[Any]]]:
    """Yield each task's path with its replies, the last of which is a `VideoError` if it fails.

    The reader is given `ahead` tasks beyond that one, and waits once `room` replies are unread.
    """
    remaining = iter(tasks)
    pending: deque[Task] = deque()
    reader: _Reader | None = None

    def replies(path: Path) -> Iterator[Any]:
        nonlocal reader
        for last_try in (False, True):
            if reader is None:
                reader = _take(room, fresh=last_try)
                for waiting in pending:
                    reader.submit(waiting)
            while not isinstance(reply := reader.receive(), _Lost):
                if reply is Status.DONE:
                    return
                yield VideoError(path, reply.cause) if isinstance(reply, VideoError) else reply
            reader.stop()
            reader = None
            if reply.begun or last_try:
                yield VideoError(path, reply.cause)
                return

    try:
        while True:
            for task in islice(remaining, 1 + ahead - len(pending)):
                pending.append(task)
                if reader:
                    reader.submit(task)
            if not pending:
                return
            yield pending[0].path, (own := replies(pending[0].path))
            deque(own, maxlen=0)  # skip whatever was left unread
            pending.popleft()
    finally:
        if reader and pending:
            reader.stop()
        elif reader:
            _idle.append(reader)


def _take(room: int, fresh: bool) -> _Reader:
    try:
        reader = _Reader() if fresh else _idle.pop()
    except IndexError:
        reader = _Reader()
    reader.room = threading.Semaphore(room)
    return reader
