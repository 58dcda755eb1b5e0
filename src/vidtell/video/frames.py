"""Picking frames by time. Only the picked ones are kept, and only what they need is decoded."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

import av
import numpy as np
from av.video.codeccontext import VideoCodecContext
from av.video.reformatter import VideoReformatter
from numpy.typing import NDArray

from vidtell.errors import VideoError
from vidtell.video.container import open_video
from vidtell.video.picture import Picture, render
from vidtell.video.timeline import Timeline, packets, scan

Span = tuple[float, float]
"""Start and end, in seconds of playing time."""


@dataclass(frozen=True)
class View:
    """Which frames to pick: one in each of `count` equal parts, `phase` of the way through it."""

    count: int
    phase: float
    size: int


@dataclass(frozen=True)
class Frames:
    """Distinct frames in playing order: fewer than were asked for if the video has no more."""

    pictures: NDArray[np.uint8]
    """Frames x height x width x RGB."""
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
    """Yield samples in order, stopping at the first with a frame that does not decode."""
    bounds = [_clamp(path, span, timeline.duration) for span in spans]
    picks = [{name: _pick(timeline, view, span) for name, view in views.items()} for span in bounds]
    needs = [{(i, views[name].size) for name in views for i in pick[name]} for pick in picks]
    uses = Counter(key for need in needs for key in need)
    sizes = {view.size for view in views.values()}
    warning = timeline.promised and (
        f"the file is short: {timeline.duration:.1f} of {timeline.promised:.1f} seconds are there"
    )
    held: dict[tuple[int, int], Picture] = {}
    scaler = VideoReformatter()
    decoded = _decode(path, timeline, sorted({i for i, _ in uses}))
    for (start, end), pick, need in zip(bounds, picks, needs, strict=True):
        while not need <= held.keys():
            index, frame = next(decoded, (0, None))
            if frame is None:
                return
            held.update({(index, s): render(frame, s, scaler) for s in sizes if uses[index, s]})
        frames = {
            name: Frames(np.stack([held[i, views[name].size] for i in at]), timeline.times[at])
            for name, at in pick.items()
        }
        uses.subtract(need)
        for key in need:
            if not uses[key]:
                del held[key]
        yield Sample(start, end, frames, warning or None)


def _clamp(path: Path, span: Span | None, duration: float) -> Span:
    start, end = span or (0.0, duration)
    if start >= duration:
        raise VideoError(path, f"a segment starts at {start:g} s, after its end at {duration:g} s")
    return start, min(end, duration)


def _pick(timeline: Timeline, view: View, span: Span) -> list[int]:
    start, end = span
    times = start + (np.arange(view.count) + view.phase) / view.count * (end - start)
    return [int(index) for index in np.unique(timeline.at(times))]


def _decodable(path: Path, timeline: Timeline) -> Timeline:
    """Decode the whole file from its start, and keep the frames that come out."""
    whole = replace(timeline, entries=np.zeros_like(timeline.entries))
    good = sorted({index for index, _ in _decode(path, whole, range(len(whole.times)))})
    if not good:
        raise VideoError(path, "the file is damaged: no frame decodes")
    times = np.append(whole.times, whole.duration) - whole.times[good[0]]
    duration = float(times[good[-1] + 1])
    lost = duration < 0.95 * whole.duration
    promised = whole.promised or (whole.duration if lost else None)
    return Timeline(times[good], whole.packets[good], whole.entries[good], duration, promised)


def _decode(
    path: Path, timeline: Timeline, frames: Sequence[int]
) -> Iterator[tuple[int, av.VideoFrame]]:
    """Yield those of the timeline's `frames` that decode, each with its place in the timeline."""
    wanted = {int(timeline.packets[index]): index for index in frames}
    runs = np.zeros(max(wanted) + 2, dtype=np.int64)
    np.add.at(runs, timeline.entries[frames], 1)
    np.add.at(runs, timeline.packets[frames] + 1, -1)
    needed = np.cumsum(runs) > 0  # the packets from an entry point up to a wanted frame
    with open_video(path) as (container, stream):
        codec = stream.codec_context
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
                    yield frame.opaque[0], frame


def _feed(
    codec: VideoCodecContext, packet: "av.Packet[av.stream.Stream] | None"
) -> list[av.VideoFrame]:
    with suppress(av.FFmpegError):  # a damaged packet spoils its own frame, not the file
        return codec.decode(packet)
    return []
