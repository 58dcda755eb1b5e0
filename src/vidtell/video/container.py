"""Opening a file as a video, and reading and decoding its packets."""

import threading
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from itertools import chain
from pathlib import Path
from typing import Any, TypeAlias

import av
from av.container import InputContainer
from av.stream import Disposition
from av.video.stream import VideoStream

from vidtell.errors import VideoError
from vidtell.hardware import available_cpus

Packet: TypeAlias = "av.Packet[Any]"

MAX_PIXELS = 8192 * 8192
"""The largest frame that is decoded: twice 8K."""
SMALL_FRAME = 640 * 480
"""Pixels. Frames up to this size decode too quickly for threads to pay."""

heartbeat = threading.Event()
"""Set at each packet that is read, so that a watchdog can tell a slow file from a stalled one."""

# Demuxers that read their own file alone. Playlists (hls, concat, dash) are left out because they
# open whatever they name, and `tty` because it would turn any text file into a video.
_DEMUXERS = """aac aiff apng asf av1 avi bmp_pipe dv flac flv gif gif_pipe h263 h264 hevc image2 ivf
jpeg_pipe live_flv m4v matroska mjpeg mov mp3 mpeg mpegts mpegvideo mpjpeg mxf nut obu ogg png_pipe
ppm_pipe rm swf tiff_pipe vc1 vvc wav webp_pipe wtv yuv4mpegpipe"""
_OPTIONS = {
    "format_whitelist": ",".join(_DEMUXERS.split()),
    "protocol_whitelist": "file",
    "pattern_type": "none",  # an image named 100%d.png is one file, not a numbered series
}
# PyAV 18, the last for Python 3.11, refuses a file whose tags are not UTF-8 unless it is told this.
_LENIENT_TAGS: dict[str, Any] = {"metadata_errors": "replace"} if av.__version__ < "19" else {}
_WARNINGS = threading.Lock()  # `catch_warnings` is not thread-safe


@contextmanager
def open_video(path: Path) -> Iterator[tuple[InputContainer, VideoStream]]:
    """Yield the file and its main picture. Every failure to read it becomes a `VideoError`."""
    try:
        _check_file(path)
        with _WARNINGS, warnings.catch_warnings():  # only the image demuxer takes `pattern_type`
            warnings.filterwarnings("ignore", "The demuxer did not use")
            container = av.open(f"file:{path}", "r", container_options=_OPTIONS, **_LENIENT_TAGS)
        with container:
            yield container, _main_stream(path, container)
    except OSError as error:
        raise VideoError(path, (error.strerror or str(error)).lower()) from error
    except av.FFmpegError as error:
        raise VideoError(path, _diagnose(path, error)) from error


def read_packets(container: InputContainer, stream: VideoStream | None = None) -> Iterator[Packet]:
    """The packets of one stream, or of all, as far as the file is readable."""
    # PyAV raises IndexError at the end of a file in which a new stream appeared part-way.
    with suppress(av.InvalidDataError, av.EOFError, IndexError):
        for packet in container.demux():
            if not heartbeat.is_set():  # setting takes a lock, which would slow a scan
                heartbeat.set()
            if packet.size and (stream is None or packet.stream_index == stream.index):
                yield packet


def decode_packets(stream: VideoStream, packets: Iterable[Packet]) -> Iterator[av.VideoFrame]:
    """Decode consecutive packets to the last frame, and leave the codec ready for a keyframe."""
    for packet in chain(packets, [None]):
        with suppress(av.FFmpegError):  # a damaged packet spoils its own frame, not the file
            yield from stream.codec_context.decode(packet)
    stream.codec_context.flush_buffers()


def frame_area(stream: VideoStream) -> int:
    """The pixels in a frame, by the stream's header."""
    return stream.codec_context.width * stream.codec_context.height


def _check_file(path: Path) -> None:
    size = path.stat().st_size
    if not path.is_file():
        raise VideoError(path, "not a regular file")
    if size == 0:
        raise VideoError(path, "the file is empty")


def _diagnose(path: Path, error: av.FFmpegError) -> str:
    with path.open("rb") as file:
        head = file.read(64)
    if head[4:8] == b"ftyp":
        return "the file is damaged, or cut off before its index"
    if head.lstrip().startswith((b"#EXTM3U", b"ffconcat")):
        return "a playlist, not a video; name the videos themselves"
    if isinstance(error, ValueError | EOFError):  # no demuxer knows it, or none that is allowed
        return "not a video"
    return f"cannot be decoded ({error.strerror})"


def _main_stream(path: Path, container: InputContainer) -> VideoStream:
    streams = [s for s in container.streams.video if not s.disposition & Disposition.attached_pic]
    if not streams:
        detail = ", only sound" if container.streams.audio else ""
        raise VideoError(path, f"no video stream{detail}")
    streams = [s for s in streams if s.codec_context is not None]
    if not streams:
        raise VideoError(path, "its video codec is not supported")
    stream = max(streams, key=lambda s: (bool(s.disposition & Disposition.default), frame_area(s)))
    if frame_area(stream) > MAX_PIXELS:
        size = f"{stream.codec_context.width}x{stream.codec_context.height}"
        raise VideoError(path, f"frames of {size} are over the limit of 8192x8192 pixels")
    stream.codec_context.options = {"max_pixels": str(MAX_PIXELS)}
    stream.codec_context.thread_type = "AUTO" if frame_area(stream) > SMALL_FRAME else "NONE"
    stream.codec_context.thread_count = min(available_cpus() + 1, 16)  # FFmpeg ignores quotas
    return stream
