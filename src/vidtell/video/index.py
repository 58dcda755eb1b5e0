"""Reaching a long video's keyframes through its index, without reading what lies between them."""

from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path

import av
import numpy as np
from av.container import InputContainer
from av.video.stream import VideoStream
from numpy.typing import NDArray

from vidtell.video.bitstream import PacketParser
from vidtell.video.container import Packet, open_video, read_packets
from vidtell.video.timeline import Timeline
from vidtell.video.timing import JUMP_ELSEWHERE, StreamInfo, falls_short, timestamp

_INDEXED = {"mov", "matroska", "avi"}
_REORDERED = 16  # the most frames that a codec stores ahead of one that is shown before them
# A scan checks every packet's headers, so it is preferred wherever it is quick.
_QUICK_FRAMES, _QUICK_BYTES = 2000, 64e6


def read_keyframes(path: Path, positions: NDArray[np.float64]) -> Timeline | None:
    """The keyframes on both sides of each position, which is a share of the video's length.

    None unless all are entry points, the clock never jumps, and the file is as long as it claims.
    """
    with open_video(path) as (container, stream):
        info, parser = StreamInfo.read(container, stream), PacketParser(stream)
        quick = info.claimed / info.period < _QUICK_FRAMES and path.stat().st_size < _QUICK_BYTES
        unsafe = info.field_coded or (info.reordered and not info.stamped)
        if quick or unsafe or _INDEXED.isdisjoint(container.format.name.split(",")):
            return None
        packets = read_packets(container, stream)
        first = list(islice(packets, 1))
        playable = (packet for packet in chain(first, packets) if not packet.is_discard)
        start = min((timestamp(p)[0] for p in islice(playable, _REORDERED)), default=np.nan)
        # Matroska reads its index at the first seek, and adds to it whatever keyframes it passes.
        if next(_seek(container, stream, start), None) is None:
            return None
        tail = _seek(container, stream, _index(stream)[-1:].sum() + 1)
        end = max((sum(timestamp(p)) for p in tail if not p.is_discard), default=np.nan)
        steady = np.diff([start, *_index(stream), end]).max() < JUMP_ELSEWHERE
        if not steady or falls_short(end, info.claimed):
            return None
        found = {
            timestamp(packet)[0]: packet
            for time in start + positions * (end - start)
            for backward in (True, False)
            for packet in islice(_seek(container, stream, time, backward), 1)
            if not packet.is_discard
        }
        keyframes = [*first, *(found[time] for time in sorted(found))]
        if not all(parser.parse(packet)[0] for packet in keyframes):
            return None
    times, _ = info.on_player_clock(np.array([start, *sorted(found), end]), 0)
    # Gaps in the numbering make each keyframe a run of its own.
    loaded = {2 * number: packet for number, packet in enumerate(keyframes)}
    numbers = np.array(list(loaded))[1:]
    start, end = times[[0, -1]].tolist()
    return Timeline(info, start, end, times[1:-1], numbers, numbers, 0.0 * numbers, loaded=loaded)


def _index(stream: VideoStream) -> NDArray[np.float64]:
    """The keyframes' timestamps, to within a few frames."""
    stamps = [entry.timestamp for entry in stream.index_entries if entry.is_keyframe]
    return np.array(stamps, np.float64) * float(stream.time_base or 0)


def _seek(
    container: InputContainer, stream: VideoStream, time: float, backward: bool = True
) -> Iterator[Packet]:
    """The stream's packets from the keyframe before or after `time`, or none if the seek fails."""
    try:
        container.seek(round(time / float(stream.time_base or 1)), stream=stream, backward=backward)
    except (av.FFmpegError, ValueError):  # the second is for a time of NaN
        return
    yield from read_packets(container, stream)
