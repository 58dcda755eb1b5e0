"""From a file's timestamps to the player's clock."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Self

import av
import numpy as np
from av.container import InputContainer
from av.video.stream import VideoStream
from numpy.typing import NDArray

from vidtell.video.container import Packet, frame_area

# A longer gap between two frames is a jump of the clock, not a picture held on screen. Broadcast
# formats allow jumps, and FFmpeg draws their line at ten seconds. In other formats a screen
# recording may really hold one picture for minutes.
_JUMP_IN_BROADCAST = 10.0
JUMP_ELSEWHERE = 600.0

_STORE_PTS = {"flv", "matroska", "mov", "mpegts", "mxf", "nut"}
_UNKNOWN_AVI_LENGTH = 2**30


@dataclass(frozen=True)
class StreamInfo:
    """What the headers say of a video stream."""

    pixels: int
    pixel_aspect: float
    period: float
    """Seconds for a frame."""
    origin: float
    """The timestamp at which a player's clock reads 0: the earliest of any stream."""
    claimed: float
    """The file's length in seconds, or 0."""
    broadcast: bool
    reordered: bool
    """Whether frames may be stored in another order than they are shown."""
    stamped: bool
    """Whether each packet of a reordered stream is known to carry the time of its own frame."""
    field_coded: bool
    """Whether each field of an interlaced frame may have a packet of its own."""

    @classmethod
    def read(cls, container: InputContainer, stream: VideoStream) -> Self:
        codec, kind = stream.codec_context, container.format.name.split(",")[0]
        field_coded = codec.name == "h264" and codec.field_order > 1
        rate = float((field_coded and codec.framerate) or stream.guessed_rate or 0)
        claimed = (container.duration or 0) / av.time_base
        if kind == "avi" and stream.frames < _UNKNOWN_AVI_LENGTH:  # FFmpeg scales it to the bytes
            claimed = max(claimed, float(stream.frames * (stream.time_base or 0)))
        return cls(
            pixels=frame_area(stream),
            pixel_aspect=float(stream.sample_aspect_ratio or 1),
            period=1 / (rate if 0 < rate <= 240 else 25),  # a faster "rate" is only the clock's
            origin=(container.start_time or 0) / av.time_base,
            claimed=claimed,
            broadcast=av.format.Flags.ts_discont in av.format.Flags(container.format.flags),
            reordered=codec.has_b_frames,
            stamped=(kind in _STORE_PTS and codec.name in ("h264", "hevc"))
            or (kind in {"mpeg", *_STORE_PTS} and codec.name == "mpeg2video"),
            field_coded=field_coded,
        )

    def on_player_clock(
        self, times: NDArray[np.float64], last_length: float
    ) -> tuple[NDArray[np.float64], float]:
        """The frames' times, given in playing order by the file's clock, and when the last ends."""
        delay = times[0] - self.origin
        jumped = self.broadcast and delay > _JUMP_IN_BROADCAST
        times = times - times[0] + (0 if jumped or delay < 1e-4 else delay)
        usual = np.median(np.diff(times)) if len(times) > 1 else 0
        return times, float(times[-1] + (last_length or usual or self.period))


def timestamp(packet: Packet) -> tuple[float, float]:
    """When the packet is shown by the file's clock, or NaN, and for how long."""
    unit = float(packet.time_base)
    stamp = packet.dts if packet.pts is None else packet.pts
    return np.nan if stamp is None else stamp * unit, (packet.duration or 0) * unit


def falls_short(reached: float, claimed: float) -> bool:
    """Whether a file ends well before the length in its header."""
    return claimed - reached > max(0.5, 0.05 * claimed)


def playing_times(
    stamps: NDArray[np.float64], may_restart: NDArray[np.bool_], info: StreamInfo
) -> NDArray[np.float64]:
    """Timestamps with missing ones filled in and jumps of the clock closed.

    At a frame that `may_restart`, even the smallest step back is a jump.
    """
    steady = np.arange(len(stamps), dtype=np.float64) * info.period
    known = ~np.isnan(stamps)
    if len(np.unique(stamps[known])) < 2:  # a raw stream, or every stamp is the same
        return steady + info.origin
    filled = steady + np.interp(steady, steady[known], (stamps - steady)[known])
    stamps = np.where(known, stamps, filled)
    gaps = np.diff(np.unique(stamps))
    usual = float(np.median(gaps)) if len(gaps) > 1 else info.period
    steps = np.diff(stamps)
    # Codecs reorder at most 16 frames, so a longer step back in a broadcast is a restarted clock.
    ahead = _JUMP_IN_BROADCAST if info.broadcast else JUMP_ELSEWHERE
    behind = np.where(may_restart[1:], 0, 17 * usual if info.broadcast else JUMP_ELSEWHERE)
    jumps = (steps > max(ahead, 20 * usual)) | (steps < -behind)
    for before, run in pairwise(np.split(stamps, np.flatnonzero(jumps) + 1)):
        run += before.max() + usual - run.min()
    return stamps
