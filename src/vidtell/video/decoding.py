"""Decoding chosen frames, and no more of the others than they need."""

from collections.abc import Iterable, Iterator
from itertools import groupby, takewhile
from pathlib import Path

import numpy as np
from av import VideoFrame
from av.video.stream import VideoStream
from numpy.typing import NDArray

from vidtell.video.container import Packet, decode_packets, open_video, read_packets
from vidtell.video.timeline import Timeline


def decode(
    path: Path, timeline: Timeline, frames: Iterable[int], draft: bool = False
) -> Iterator[tuple[int, VideoFrame]]:
    """Yield those `frames` that decode as they would from the start, each with its index.

    A `draft` has visible block edges, and is fit for thumbnails.
    """
    indices = np.fromiter(frames, np.intp)
    wanted = dict(zip(timeline.packets[indices].tolist(), indices.tolist(), strict=True))
    with open_video(path) as (container, stream):
        if draft:
            stream.codec_context.options |= {"skip_loop_filter": "all"}
        packets = read_packets(container, stream)
        if timeline.decoded:
            found: Iterator[tuple[int, VideoFrame]] = enumerate(decode_packets(stream, packets))
        else:
            numbered = timeline.loaded.items() or enumerate(packets)
            found = _decode_runs(stream, numbered, timeline, indices)
        for number, frame in found:
            if number in wanted:
                yield wanted.pop(number), frame
            if not wanted:
                return


def _decode_runs(
    stream: VideoStream,
    packets: Iterable[tuple[int, Packet]],
    timeline: Timeline,
    indices: NDArray[np.intp],
) -> Iterator[tuple[int, VideoFrame]]:
    """Decode from an entry point up to each frame. Frames come with their packets' numbers."""
    wanted = timeline.packets[indices]
    stops = wanted + 1 + timeline.info.field_coded  # the next packet may be the second field
    edges = np.zeros(stops.max(initial=0) + 1, np.intp)
    np.add.at(edges, timeline.entries[indices], 1)
    np.add.at(edges, stops, -1)
    needed = np.cumsum(edges) > 0
    needed[0] = True  # for its palette, its headers, and the name of an encoder with known bugs
    runs = np.where(needed, np.cumsum(~needed), -1).tolist()
    skipped = set(np.setdiff1d(timeline.disposable, wanted).tolist())

    def labelled(run: Iterable[tuple[int, Packet]]) -> Iterator[Packet]:
        for number, packet in run:
            if number not in skipped:
                packet.pts = number  # codecs hand it on to the packet's frame
                yield packet

    packets = takewhile(lambda item: item[0] < len(runs), packets)
    for key, run in groupby(packets, lambda item: runs[item[0]]):
        for frame in decode_packets(stream, labelled(run)) if key >= 0 else ():
            if frame.pts is None:
                continue
            if frame.is_corrupt and key > 0 and edges[frame.pts] > 0:
                break  # a plain decode would patch this entry point with the frames before it
            yield frame.pts, frame
