"""Picking frames by time. Only the picked ones are kept, and only what they need is decoded."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import takewhile
from pathlib import Path

import av
import numpy as np
from av.video.codeccontext import VideoCodecContext
from av.video.reformatter import VideoReformatter
from numpy.typing import NDArray

from vidtell.errors import VideoError
from vidtell.video.container import open_video
from vidtell.video.picture import Framing, Picture, render
from vidtell.video.timeline import Timeline, packets, scan

Span = tuple[float, float]
"""Start and end, in seconds of playing time."""


@dataclass(frozen=True)
class View:
    """Which frames to pick: one in each of `count` equal parts, `phase` of the way through it."""

    count: int
    phase: float
    size: int
    canvas: tuple[int, int] | None = None
    proportional: bool = False
    interpolation: str = "bicubic"
    run: int = 1
    """Above 1, each pick is this many consecutive frames around its own, within the span."""

    @property
    def framing(self) -> Framing:
        return Framing(self.size, self.canvas, self.proportional, self.interpolation)


@dataclass(frozen=True)
class Frames:
    """Distinct picks in playing order: fewer than were asked for if the video has no more."""

    pictures: NDArray[np.uint8]
    """Picks x height x width x RGB, or picks x run x height x width x RGB."""
    times: NDArray[np.float64]


@dataclass(frozen=True)
class Sample:
    """The frames of one span, for each view."""

    start: float
    end: float
    views: Mapping[str, Frames]
    warning: str | None


def sample(
    path: Path, views: Mapping[str, View], spans: Sequence[Span | None] = (None,)
) -> Iterator[Sample]:
    """Yield a sample of each span, in one pass over the file. `None` is the whole video."""
    timeline = scan(path)
    done = 0
    for picked in _sample(path, timeline, views, spans):
        done += 1
        yield picked
    if done < len(spans):  # a packet held no picture, so pick again among those that do
        for picked in _sample(path, _decodable(path, timeline), views, spans[done:]):
            done += 1
            yield picked
    if done < len(spans):
        raise VideoError(path, "the file is damaged: its frames do not decode")


def _sample(
    path: Path, timeline: Timeline, views: Mapping[str, View], spans: Sequence[Span | None]
) -> Iterator[Sample]:
    """Yield samples in order, stopping at the first with a frame that does not decode.

    A span that starts after the end is an error, raised only when its turn comes.
    """
    asked = [span or (0.0, timeline.duration) for span in spans]
    inside = takewhile(lambda span: span[0] < timeline.duration, asked)
    bounds = [(start, min(end, timeline.duration)) for start, end in inside]
    picks = [{name: _pick(timeline, view, span) for name, view in views.items()} for span in bounds]
    framings = {name: view.framing for name, view in views.items()}
    needs = [
        {(int(i), framings[name]) for name, (_, frames) in pick.items() for i in frames.flat}
        for pick in picks
    ]
    uses = Counter(key for need in needs for key in need)
    warning = timeline.promised and (
        f"the file is short: {timeline.duration:.1f} of {timeline.promised:.1f} seconds are there"
    )
    held: dict[tuple[int, Framing], Picture] = {}
    scalers = {framing: VideoReformatter() for framing in framings.values()}
    decoded = _decode(path, timeline, sorted({i for i, _ in uses}))
    for (start, end), pick, need in zip(bounds, picks, needs, strict=True):
        while not need <= held.keys():
            index, frame, pixel_aspect = next(decoded, (0, None, 1.0))
            if frame is None:
                return
            for framing, scaler in scalers.items():
                if uses[index, framing]:
                    held[index, framing] = render(frame, framing, scaler, pixel_aspect)
        frames = {}
        for name, (times, at) in pick.items():
            pictures = np.stack([held[int(i), framings[name]] for i in at.flat])
            frames[name] = Frames(pictures.reshape(*at.shape, *pictures.shape[1:]), times)
        uses.subtract(need)
        for key in need:
            if not uses[key]:
                del held[key]
        yield Sample(start, end, frames, warning or None)
    if late := asked[len(bounds) :]:
        raise VideoError(
            path, f"a segment starts at {late[0][0]:g} s, after its end at {timeline.duration:g} s"
        )


def _pick(
    timeline: Timeline, view: View, span: Span
) -> tuple[NDArray[np.float64], NDArray[np.intp]]:
    """The time of each pick, and its frame or its run of frames."""
    start, end = span
    times = start + (np.arange(view.count) + view.phase) / view.count * (end - start)
    picks = np.unique(timeline.at(times))
    if view.run == 1:
        return timeline.times[picks], picks
    first, last = timeline.at(np.array([start, max(start, end - 1e-5)]))
    starts = np.maximum(np.minimum(picks - view.run // 2, last + 1 - view.run), first)
    # A span that is shorter than a run holds its last frame.
    return timeline.times[picks], np.minimum(starts[:, None] + np.arange(view.run), last)


def _decodable(path: Path, timeline: Timeline) -> Timeline:
    """Decode the whole file from its start, and keep the frames that come out."""
    whole = replace(timeline, entries=np.zeros_like(timeline.entries))
    good = sorted({index for index, *_ in _decode(path, whole, range(len(whole.times)))})
    if not good:
        raise VideoError(path, "the file is damaged: no frame decodes")
    times = np.append(whole.times, whole.duration) - whole.times[good[0]]
    duration = float(times[good[-1] + 1])
    lost = duration < 0.95 * whole.duration
    promised = whole.promised or (whole.duration if lost else None)
    return Timeline(times[good], whole.packets[good], whole.entries[good], duration, promised)


def _decode(
    path: Path, timeline: Timeline, frames: Sequence[int]
) -> Iterator[tuple[int, av.VideoFrame, float]]:
    """Yield those `frames` that decode, each with its place and pixel aspect."""
    wanted = {int(timeline.packets[index]): index for index in frames}
    runs = np.zeros(max(wanted) + 2, dtype=np.int64)
    np.add.at(runs, timeline.entries[frames], 1)
    np.add.at(runs, timeline.packets[frames] + 1, -1)
    needed = np.cumsum(runs) > 0  # the packets from an entry point up to a wanted frame
    with open_video(path) as (container, stream):
        codec = stream.codec_context
        pixel_aspect = float(stream.sample_aspect_ratio or 1)
        codec.copy_opaque = True
        codec.thread_type = "AUTO" if stream.width * stream.height > 640 * 480 else "NONE"
        own = (packet for packet in packets(container) if packet.stream_index == stream.index)
        for number, packet in zip(range(len(needed) - 1), own, strict=False):
            if not needed[number]:
                continue
            # Only these two decoders are known to take the setting afresh for each packet.
            if codec.name in ("h264", "hevc"):
                codec.skip_frame = "DEFAULT" if number in wanted else "NONREF"
            if number in wanted:
                packet.opaque = [wanted[number]]
            ready = _feed(codec, packet)
            if not needed[number + 1]:
                ready += _feed(codec, None)
                codec.flush_buffers()
            for frame in ready:
                if isinstance(frame.opaque, list):
                    yield frame.opaque[0], frame, pixel_aspect


def _feed(
    codec: VideoCodecContext, packet: "av.Packet[av.stream.Stream] | None"
) -> list[av.VideoFrame]:
    with suppress(av.FFmpegError):  # a damaged packet spoils its own frame, not the file
        return codec.decode(packet)
    return []
