"""A video's frames at given times, whole and in the shape that a player shows."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from itertools import chain
from pathlib import Path

import av
from PIL import Image

from vidtell.errors import VideoError
from vidtell.video.container import open_video
from vidtell.video.frames import View, sample
from vidtell.video.isolation import Job, run_jobs
from vidtell.video.timeline import packets

_INSTANT = 1e-3  # seconds


def stills(video: Path, times: Sequence[float], side: int) -> Iterator[Image.Image]:
    """Yield a picture for each time, in one pass. It stops early if the file has gone bad."""
    with suppress(VideoError):
        for _, pictures in run_jobs([Job(video, partial(_send, times=times, side=side))]):
            yield from pictures


def _send(
    video: Path, send: Callable[[Image.Image], None], times: Sequence[float], side: int
) -> None:
    ratio = _ratio(video)
    size = max(round(side * min(ratio, 1)), 1), max(round(side / max(ratio, 1)), 1)
    spans = [(time, time + _INSTANT) for time in times]
    for picked in sample(video, {"still": View(count=1, phase=0, size=side)}, spans):
        square = Image.fromarray(picked.views["still"].pictures[0])
        send(square.resize(size, Image.Resampling.LANCZOS))


def _ratio(video: Path) -> float:
    """Width over height, as shown. Only a decoded frame tells how it is turned."""
    with open_video(video) as (container, stream):
        own = (packet for packet in packets(container) if packet.stream_index == stream.index)
        for packet in chain(own, [None]):
            with suppress(av.FFmpegError):
                for frame in stream.codec_context.decode(packet):
                    ratio = frame.width * float(stream.sample_aspect_ratio or 1) / frame.height
                    return 1 / ratio if abs(frame.rotation) == 90 else ratio
    return 1
