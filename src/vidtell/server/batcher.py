"""Runs requests through the captioner: short videos in batches, and long ones beside them."""

import threading
from collections.abc import Iterator
from concurrent.futures import CancelledError, Future, InvalidStateError, ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from vidtell.errors import VideoError
from vidtell.options import Style
from vidtell.results import Description
from vidtell.video.timeline import scan

if TYPE_CHECKING:
    from vidtell.captioner import Captioner

_LONG = 120.0


@dataclass(eq=False)
class Job:
    """One video to describe. Cancel `result` to give it up, even part-way."""

    path: Path
    scenes: bool | None
    beam: int | None
    style: Style | None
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
        self._short = ThreadPoolExecutor(1, "short-videos")
        self._long = ThreadPoolExecutor(1, "long-videos")

    def submit(self, job: Job) -> None:
        """Put the job in its lane. It reads the file's length, so call it off the event loop."""
        try:
            long = job.scenes is not False and scan(job.path).duration > _LONG
        except VideoError as error:
            job.settle(error)
            return
        if long:
            self._long.submit(self._describe, [job])
            return
        with self._lock:
            self._waiting.append(job)
        self._short.submit(self._next_batch)

    def close(self) -> None:
        for lane in (self._short, self._long):
            lane.shutdown(cancel_futures=True)

    def _next_batch(self) -> None:
        """The oldest job, with all others that have its options. There may be none left."""
        with self._lock:
            options = [(job.scenes, job.beam, job.style) for job in self._waiting]
            batch = [j for j, own in zip(self._waiting, options, strict=True) if own == options[0]]
            self._waiting = [job for job in self._waiting if job not in batch]
        self._describe(batch)

    def _describe(self, batch: list[Job]) -> None:
        while jobs := [job for job in batch if not job.result.done()]:
            try:
                for outcome in self._outcomes(jobs):
                    jobs.pop(0).settle(outcome)
                    if jobs and all(job.result.done() for job in jobs):
                        break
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
        first = jobs[0]
        return self._captioner.describe_many(
            [job.path for job in jobs],
            scenes=first.scenes,
            beam=first.beam,
            style=first.style,
            progress=progress,
        )
