"""Runs requests through the captioner: short videos in batches, and long ones beside them."""

import threading
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import CancelledError, Future, InvalidStateError, ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

import av

from vidtell.errors import VideoError
from vidtell.results import Description
from vidtell.video.container import open_video
from vidtell.video.isolation import Task, run_tasks
from vidtell.video.scenes import LONG_VIDEO

if TYPE_CHECKING:
    from vidtell.captioner import Captioner

_BYTES_A_SECOND = 300_000  # of a browser's recording, the usual file that states no length


@dataclass(eq=False)
class Job:
    """One video to describe. Cancel `result` to give it up, even part-way."""

    path: Path
    options: Mapping[str, Any]
    """Keywords for `Captioner.describe`. Jobs whose options are equal can share a batch."""
    result: Future[Description] = field(default_factory=Future)
    done: float | None = None
    """The share of the video that is captioned, once work on it has begun."""

    def settle(self, outcome: Description | Exception) -> None:
        with suppress(InvalidStateError):  # it was given up
            if isinstance(outcome, Description):
                self.result.set_result(outcome)
            else:
                self.result.set_exception(outcome)


class Batcher:
    """Two lanes that share the backbones, so that an hour of video holds up no short clip."""

    def __init__(self, captioner: "Captioner") -> None:
        self._captioner = captioner
        self._waiting: list[Job] = []
        self._lock = threading.Lock()
        self._sorting = ThreadPoolExecutor(2, "sorting")  # one may be stalled by a bad file
        self._short = ThreadPoolExecutor(1, "short-videos")
        self._long = ThreadPoolExecutor(1, "long-videos")

    def submit(self, job: Job) -> None:
        if job.options["scenes"] is False:  # it takes a few frames, however long it is
            self._join_short(job)
        else:
            self._sorting.submit(self._sort, job)

    def close(self) -> None:
        for lane in (self._sorting, self._short, self._long):
            lane.shutdown(cancel_futures=True)

    def _sort(self, job: Job) -> None:
        """Choose the lane by the length in the video's header, which a reader process reads."""
        for _, (duration,) in run_tasks([Task(job.path, _send_duration)]):
            if isinstance(duration, VideoError):
                job.settle(duration)
            elif duration > LONG_VIDEO:
                self._long.submit(self._run, [job])
            else:
                self._join_short(job)

    def _join_short(self, job: Job) -> None:
        with self._lock:
            self._waiting.append(job)
        self._short.submit(self._next_batch)

    def _next_batch(self) -> None:
        """The oldest job, with all others that have its options. There may be none left."""
        with self._lock:
            batch = [job for job in self._waiting if job.options == self._waiting[0].options]
            self._waiting = [job for job in self._waiting if job not in batch]
        self._run(batch)

    def _run(self, batch: list[Job]) -> None:
        while jobs := [job for job in batch if not job.result.done()]:
            try:
                for outcome in self._outcomes(jobs):
                    jobs.pop(0).settle(outcome)
            except Exception as error:  # it ends the job in hand, and the rest start again
                for job in jobs[:1]:
                    job.settle(error)

    def _outcomes(self, jobs: list[Job]) -> Iterator[Description | VideoError]:
        """The caller drops each job from the list as its outcome comes."""

        def progress(seconds: float, duration: float) -> None:
            if jobs[0].result.cancelled():
                raise CancelledError
            jobs[0].done = seconds / duration

        for job in jobs:
            job.done = 0
        paths = [job.path for job in jobs]
        return self._captioner.describe_many(paths, **jobs[0].options, progress=progress)


def _send_duration(path: Path, send: Callable[[float], None]) -> None:
    with open_video(path) as (container, _):
        send((container.duration or 0) / av.time_base or path.stat().st_size / _BYTES_A_SECOND)
