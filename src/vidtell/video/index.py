"""Reaching frames through a container's index, without reading what lies between them."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain, islice

import av
import numpy as np
from av.container import InputContainer
from av.video.stream import VideoStream
from numpy.typing import NDArray

from vidtell.video.decoding import Decoder
from vidtell.video.timeline import JUMP_ELSEWHERE, Packet, falls_short, packets, shown

_INDEXED = {"mov", "matroska", "avi"}
_SLACK = 1.0  # seconds; a seek that lands further beyond its group has followed a false index
_REORDERED = 16  # the most frames that a codec files ahead of one that is shown before them


@dataclass(frozen=True)
class Index:
    """An open video. Its times are those of `Timeline`: seconds from the first frame."""

    container: InputContainer
    stream: VideoStream
    zero: float
    """The first frame's time by the file's clock."""
    duration: float
    keyframes: NDArray[np.float64]
    """Their times, to within a few frames."""

    def frame_at(self, time: float, decoder: Decoder) -> tuple[float, av.VideoFrame] | None:
        """The first frame in the file at or after `time`, with its own time, if it decodes."""
        group = max(int(np.searchsorted(self.keyframes, time, side="right")) - 1, 0)
        # Aiming at the middle of the group lands on its keyframe even if that time is a little out.
        start, end = np.append(self.keyframes, self.duration)[group : group + 2]
        for packet in _from(self.container, self.stream, self.zero + (start + end) / 2):
            own = shown(packet)[0] - self.zero
            if own >= time - 1e-6:
                ready = decoder.feed(packet, 0) + decoder.drain()
                return (own, ready[0][1]) if ready and own < end + _SLACK else None
            decoder.feed(packet, None)
        return None


def read_index(container: InputContainer, stream: VideoStream) -> Index | None:
    """The index, if the packets at both ends of the file bear it out and the clock never jumps."""
    if _INDEXED.isdisjoint(container.format.name.split(",")):
        return None
    own = (packet for packet in packets(container) if packet.stream_index == stream.index)
    first = next((packet for packet in own if packet.is_keyframe), None)
    if first is None:
        return None
    playable = (packet for packet in chain([first], own) if not packet.is_discard)
    head = [shown(packet)[0] for packet in islice(playable, _REORDERED)]
    claimed = (container.duration or 0) / av.time_base
    # Matroska reads its index at the first seek, and adds to it whatever keyframes it passes.
    if not head or next(_from(container, stream, head[0]), None) is None:
        return None
    last = _keyframes(stream)[-1:].sum()
    tail = [sum(shown(p)) for p in _from(container, stream, last + 1) if not p.is_discard]
    zero, end = head[0], max(tail, default=np.nan)
    keyframes = _keyframes(stream)
    keyframes += shown(first)[0] - keyframes[:1]  # MP4 lists when they are decoded, not shown
    keyframes = keyframes[keyframes < end] - zero
    gaps = np.diff([0, *keyframes, end - zero])
    sound = len(keyframes) and min(head) == zero < end and gaps.max() < JUMP_ELSEWHERE
    if not sound or falls_short(end, claimed):
        return None
    return Index(container, stream, zero, end - zero, keyframes)


def _keyframes(stream: VideoStream) -> NDArray[np.float64]:
    stamps = [entry.timestamp for entry in stream.index_entries if entry.is_keyframe]
    return np.array(stamps, np.float64) * float(stream.time_base or 0)


def _from(container: InputContainer, stream: VideoStream, time: float) -> Iterator[Packet]:
    """The stream's packets from the keyframe before `time`, or none if the seek fails."""
    try:
        container.seek(round(time / float(stream.time_base or 1)), stream=stream)
    except (av.FFmpegError, ValueError):  # the second is for a packet that had no time
        return
    yield from (packet for packet in packets(container) if packet.stream_index == stream.index)
