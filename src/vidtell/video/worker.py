"""The reader process: it takes tasks from standard input and writes what they send to its output.

Both ends of the pipes are vidtell's own, so nothing that is unpickled comes from a file.
"""

import os
import pickle
import threading
import time
from enum import Enum, auto

from vidtell.errors import VideoError
from vidtell.video.container import heartbeat

_PULSE = 0.25  # seconds


class Status(Enum):
    BEGUN = auto()
    ALIVE = auto()
    DONE = auto()


def serve(parent: int) -> None:
    output = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # so that a library's stray print cannot spoil a message
    writing = threading.Lock()

    def send(reply: object) -> None:
        message = pickle.dumps(reply)
        with writing:
            try:
                output.write(message)
                output.flush()
            except OSError:  # the parent has gone
                os._exit(0)

    def watch_parent() -> None:
        """The pipes would tell of its death only once they are used, and no fork holds them."""
        while os.name != "posix" or os.getppid() == parent:
            time.sleep(_PULSE)
        os._exit(0)

    def send_heartbeats() -> None:
        while heartbeat.wait():
            heartbeat.clear()
            send(Status.ALIVE)
            time.sleep(_PULSE)

    for loop in (watch_parent, send_heartbeats):
        threading.Thread(target=loop, daemon=True).start()
    tasks = os.fdopen(0, "rb")
    while tasks.peek(1):
        path, read = pickle.load(tasks)
        send(Status.BEGUN)
        try:
            read(path, send)
        except VideoError as error:
            send(error)
        except Exception as error:  # whatever this file provoked, the next may be valid
            send(VideoError(path, f"cannot be decoded ({type(error).__name__}: {error})"))
        send(Status.DONE)
    os._exit(0)
