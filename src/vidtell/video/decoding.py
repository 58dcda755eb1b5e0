"""Decoding chosen frames, and no more of the others than they need."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import av
import numpy as np
from av.video.codeccontext import VideoCodecContext
from av.video.stream import VideoStream

from vidtell.errors import VideoError
from vidtell.video.container import frame_area, open_video
from vidtell.video.timeline import Packet, Timeline, packets

SMALL_FRAME = 640 * 480
"""Pixels. Frames up to this size decode too quickly for threads or short cuts to pay."""


class Decoder:
    """Takes a stream's packets, and gives back the frames of those that were wanted."""

    def __init__(self, stream: VideoStream, draft: bool = False) -> None:
        """A `draft` has visible block edges, and is fit for thumbnails."""
        self.pixel_aspect = float(stream.sample_aspect_ratio or 1)
        self._codec: VideoCodecContext = stream.codec_context
        self._codec.thread_type = "AUTO" if frame_area(stream) > SMALL_FRAME else "NONE"
        if draft:
            self._codec.options |= {"skip_loop_filter": "all"}

    def feed(self, packet: Packet, label: int | None) -> list[tuple[int, av.VideoFrame]]:
        """The wanted frames that are ready, with their labels. Unwanted packets have no label."""
        # Only these two decoders are known to take the setting afresh for each packet.
        if self._codec.name in ("h264", "hevc"):
            self._codec.skip_frame = "NONREF" if label is None else "DEFAULT"
        packet.pts = label  # decoders hand it on to the packet's frame
        return self._decode(packet)

    def drain(self) -> list[tuple[int, av.VideoFrame]]:
        """The wanted frames that are held back. The next packet must be a keyframe."""
        ready = self._decode(None)
        self._codec.flush_buffers()
        return ready

    def _decode(self, packet: "Packet | None") -> list[tuple[int, av.VideoFrame]]:
        with suppress(av.FFmpegError):  # a damaged packet spoils its own frame, not the file
            return [(f.pts, f) for f in self._codec.decode(packet) if f.pts is not None]
        return []


def decode(
    path: Path, timeline: Timeline, frames: Iterable[int], draft: bool = False
) -> Iterator[tuple[int, av.VideoFrame, float]]:
    """Yield those `frames` that decode, each with its place and pixel aspect."""
    places = np.fromiter(frames, np.intp)
    labels = np.full(timeline.packets[places].max() + 1, -1)
    labels[timeline.packets[places]] = places
    runs = np.zeros(len(labels) + 1, dtype=np.int64)
    np.add.at(runs, timeline.entries[places], 1)
    np.add.at(runs, timeline.packets[places] + 1, -1)
    needed = np.cumsum(runs) > 0  # the packets from an entry point up to a wanted frame
    with open_video(path) as (container, stream):
        decoder = Decoder(stream, draft)
        own = (packet for packet in packets(container) if packet.stream_index == stream.index)
        for number, packet in zip(range(len(labels)), own, strict=False):
            if not needed[number]:
                continue
            ready = decoder.feed(packet, int(labels[number]) if labels[number] >= 0 else None)
            if not needed[number + 1]:
                ready += decoder.drain()
            for place, frame in ready:
                yield place, frame, decoder.pixel_aspect


def timelines(path: Path, timeline: Timeline) -> Iterator[Timeline]:
    """The timelines on which to try picking frames, until all of the picks decode.

    The second costs a pass over the whole file from its start, to keep the frames that come out.
    """
    yield timeline
    whole = replace(timeline, entries=np.zeros_like(timeline.entries))
    good = sorted({place for place, *_ in decode(path, whole, range(len(whole.times)))})
    if not good:
        raise VideoError(path, "the file is damaged: no frame decodes")
    times = np.append(whole.times, whole.duration) - whole.times[good[0]]
    duration = float(times[good[-1] + 1])
    lost = duration < 0.95 * whole.duration
    promised = whole.promised or (whole.duration if lost else None)
    yield replace(whole.only(good), times=times[good], duration=duration, promised=promised)
    raise VideoError(path, "the file is damaged: its frames do not decode")
