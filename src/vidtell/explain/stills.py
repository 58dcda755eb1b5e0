"""A video's frames at given times: upright, in their own shape, and without black bars."""

from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

from PIL import Image

from vidtell.errors import VideoError
from vidtell.video.frames import send_samples
from vidtell.video.isolation import Task, run_tasks
from vidtell.video.spec import FrameSpec

_INSTANT = 1e-3  # seconds


def stills(video: Path, times: Sequence[float], side: int) -> Iterator[Image.Image]:
    """Yield a picture for each time, in one pass. It stops early if the file has gone bad."""
    channels = {"still": FrameSpec(frames=1, phase=0, size=side)}
    read = partial(send_samples, channels=channels, spans=[(t, t + _INSTANT) for t in times])
    for _, replies in run_tasks([Task(video, read)] if times else []):
        for reply in replies:
            if isinstance(reply, VideoError):
                break
            still = reply.channels["still"]
            shape = min(still.aspect, 1), min(1 / still.aspect, 1)
            width, height = (max(round(side * share), 1) for share in shape)
            square = Image.fromarray(still.pictures[0])
            yield square.resize((width, height), Image.Resampling.LANCZOS)
