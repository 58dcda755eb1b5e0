"""Long and large videos for the benchmarks, made from short clips."""

from collections.abc import Iterable, Iterator
from fractions import Fraction
from itertools import count, islice
from pathlib import Path

import av


def _through(frames: Iterable[av.VideoFrame], filters: str) -> Iterator[av.VideoFrame]:
    graph = None
    for frame in frames:
        if graph is None:
            graph = av.filter.Graph()
            source = graph.add_buffer(
                width=frame.width,
                height=frame.height,
                format=frame.format,
                time_base=frame.time_base,
            )
            chain = [graph.add(*text.split("=", 1)) for text in filters.split(",")]
            graph.link_nodes(source, *chain, graph.add("buffersink")).configure()
        graph.push(frame)
        while True:
            try:
                yield graph.pull()
            except av.BlockingIOError:
                break


def join(
    clips: Iterable[Path],
    path: Path,
    size: tuple[int, int],
    rate: int,
    *,
    bit_rate: int | None = None,
    seconds: float | None = None,
    group: int = 250,
    scene_keyframes: bool = True,
) -> list[float]:
    """Encode the clips end to end with x264, and return the times of the joins.

    Enlarged clips would be too easy to decode, so with a `bit_rate` to fill they get a moving
    camera and grain. A keyframe comes every `group` frames and, by default, at each cut.
    """
    width, height = size
    filters = f"fps={rate},scale={width}:{height}:flags=bilinear,format=yuv420p"
    if bit_rate:
        filters = (
            f"scale={width * 9 // 8}:{height * 9 // 8},format=yuv420p,fps={rate},"
            f"crop={width}:{height}:(iw-ow)*(1+sin(t))/2:(ih-oh)*(1+cos(t/2))/2,"
            "noise=c0s=5:c0f=t"
        )
    options = {"preset": "veryfast", "g": str(group)}
    options |= {} if scene_keyframes else {"sc_threshold": "0"}
    starts, done = [], 0
    with av.open(path, "w") as output:
        stream = output.add_stream("libx264", rate, options, width=width, height=height)
        stream.codec_context.bit_rate = bit_rate or 0
        stream.codec_context.thread_type = "FRAME"  # the default would cut each frame into slices
        for clip in clips:
            left = None if seconds is None else round(seconds * rate) - done
            if left == 0:
                break
            starts.append(done / rate)
            with av.open(f"file:{clip}") as source:
                for frame in islice(_through(source.decode(video=0), filters), left):
                    frame.pts, frame.time_base, frame.pict_type = done, Fraction(1, rate), 0
                    output.mux(stream.encode(frame))
                    done += 1
        output.mux(stream.encode())
    return starts[1:]


def repeat(video: Path, path: Path, seconds: float) -> Path:
    """Copy the video's packets over and over, for this long."""
    with av.open(video) as source, av.open(path, "w") as output:
        original = source.streams.video[0]
        stream = output.add_stream_from_template(original)
        for offset in count(0, original.duration):
            source.seek(0)
            for packet in source.demux(original):
                if not packet.size:
                    break
                packet.pts, packet.dts = packet.pts + offset, packet.dts + offset
                if packet.pts * packet.time_base >= seconds:
                    return path
                packet.stream = stream
                output.mux(packet)
    return path
