"""The decoder process: it reads jobs from standard input and writes what they send to its output.

Both ends of the pipes are vidtell's own, so nothing that is unpickled comes from a file.
"""

import os
import pickle
import threading
import time
from dataclasses import dataclass
from enum import Enum, auto

from vidtell.errors import VideoError
from vidtell.video.timeline import headway

_PULSE = 0.25  # seconds


class Sign(Enum):
    BEGUN = auto()
    ALIVE = auto()
    DONE = auto()


@dataclass(frozen=True)
class Failure:
    """The end of a job that did not get done."""

    cause: str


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

    def show_headway() -> None:
        while headway.wait():
            headway.clear()
            send(Sign.ALIVE)
            time.sleep(_PULSE)

    for duty in (watch_parent, show_headway):
        threading.Thread(target=duty, daemon=True).start()
    jobs = os.fdopen(0, "rb")
    while jobs.peek(1):
        path, task = pickle.load(jobs)
        send(Sign.BEGUN)
        try:
            task(path, send)
        except VideoError as error:
            send(Failure(error.cause))
        except Exception as error:  # whatever this file provoked, the next may be sound
            send(Failure(f"cannot be decoded ({type(error).__name__}: {error})"))
        else:
            send(Sign.DONE)
    os._exit(0)
