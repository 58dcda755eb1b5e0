"""When each frame of a video is on show, found from its packets and never from its header."""

import threading
from array import array
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TypeAlias

import av
import numpy as np
from av.container import InputContainer
from numpy.typing import NDArray

from vidtell.errors import VideoError
from vidtell.video.container import frame_area, open_video

Packet: TypeAlias = "av.Packet[av.stream.Stream]"

# A longer gap between two frames is a jump of the clock, not a picture held on show. Broadcast
# formats allow jumps, and FFmpeg draws their line at ten seconds. In other formats a screen
# recording may really hold one picture for minutes.
_JUMP_IN_BROADCAST = 10.0
JUMP_ELSEWHERE = 600.0

headway = threading.Event()
"""Set at each packet that is read, so that a watcher can tell a slow file from a stalled one."""


@dataclass(frozen=True)
class Timeline:
    """The frames of a video in playing order. Packets are numbered from 0 in file order."""

    times: NDArray[np.float64]
    """Seconds of playing time at which each frame appears, from 0."""
    packets: NDArray[np.int64]
    """The packet that holds each frame."""
    entries: NDArray[np.int64]
    """The packet from which to decode in order to reach each frame."""
    sizes: NDArray[np.int64]
    """The bytes of each frame."""
    pixels: int
    """The area of a frame."""
    duration: float
    promised: float | None
    """The length in the header, if the file ends well before it."""

    @property
    def keyframes(self) -> NDArray[np.intp]:
        """The frames that decode by themselves."""
        return np.flatnonzero(self.entries == self.packets)

    def only(self, frames: slice | list[int]) -> "Timeline":
        """The same video with these frames alone, numbered afresh."""
        return replace(
            self,
            times=self.times[frames],
            packets=self.packets[frames],
            entries=self.entries[frames],
            sizes=self.sizes[frames],
        )

    def at(self, times: NDArray[np.float64]) -> NDArray[np.intp]:
        """The frames on show at these times."""
        return np.maximum(np.searchsorted(self.times, times + 1e-6, side="right") - 1, 0)


def packets(container: InputContainer) -> Iterator[Packet]:
    """Every stream's packets, as far as the file is readable."""
    # PyAV raises IndexError at the end of a file in which a new stream appeared part-way.
    with suppress(av.InvalidDataError, av.EOFError, IndexError):
        for packet in container.demux():
            headway.set()
            if packet.size:
                yield packet


def shown(packet: Packet) -> tuple[float, float]:
    """When the packet is shown by the file's clock, or NaN, and for how long."""
    unit = float(packet.time_base)
    stamp = packet.dts if packet.pts is None else packet.pts
    return np.nan if stamp is None else stamp * unit, (packet.duration or 0) * unit


def falls_short(reached: float, claimed: float) -> bool:
    """Whether a file's packets end well before the length in its header."""
    return claimed - reached > max(0.5, 0.05 * claimed)


def scan(path: Path) -> Timeline:
    """Read the packets' times, without decoding any."""
    rows = array("d")
    reached = 0.0
    with open_video(path) as (container, stream):
        for packet in packets(container):
            time, length = shown(packet)
            reached = max(reached, time + length)
            if packet.stream_index == stream.index:
                rows.extend((time, length, packet.is_keyframe, packet.is_discard, packet.size))
        broadcast = av.format.Flags.ts_discont in av.format.Flags(container.format.flags)
        rate = float(stream.average_rate or stream.guessed_rate or 0)
        period = 1 / (rate if 0 < rate <= 240 else 25)  # a faster "rate" is only the clock's
        claimed = (container.duration or 0) / av.time_base
        pixels = frame_area(stream)

    stamps, lengths, keys, hidden, sizes = np.frombuffer(rows).reshape(-1, 5).T
    if hidden.all():
        raise VideoError(path, "its video stream has no frames")
    times = _playing_times(stamps, period, broadcast)
    order = np.argsort(times, kind="stable")
    # Decoding starts at the last keyframe that is *shown* before a frame: in an open group of
    # pictures, frames filed after a keyframe but shown before it need the one before.
    entries = np.maximum.accumulate(np.where(keys[order] > 0, order, -1))
    keep = (hidden[order] == 0) & (entries >= 0)
    if not keep.any():  # no packet is marked as a keyframe
        keep = hidden[order] == 0
    order, entries = order[keep], np.maximum(entries[keep], 0)
    times = times[order] - times[order[0]]
    last = lengths[order[-1]] or (np.median(np.diff(times)) if len(times) > 1 else 0) or period
    short = not broadcast and falls_short(reached, claimed)
    return Timeline(
        times,
        order,
        np.minimum(entries, order),
        sizes[order].astype(np.int64),
        pixels,
        float(times[-1] + last),
        claimed if short else None,
    )


def _playing_times(
    stamps: NDArray[np.float64], period: float, broadcast: bool
) -> NDArray[np.float64]:
    """Timestamps in file order, with missing ones filled in and jumps of the clock closed."""
    known = np.flatnonzero(~np.isnan(stamps))
    if len(np.unique(stamps[known])) < 2:  # a raw stream, or every stamp is the same
        return np.arange(len(stamps), dtype=np.float64) * period
    stamps = np.interp(np.arange(len(stamps)), known, stamps[known])
    gaps = np.diff(np.unique(stamps))
    usual = float(np.median(gaps)) if len(gaps) > 1 else period
    steps = np.diff(stamps)
    # Codecs reorder at most 16 frames, so a longer step back in a broadcast is a restarted clock.
    ahead = _JUMP_IN_BROADCAST if broadcast else JUMP_ELSEWHERE
    behind = 17 * usual if broadcast else JUMP_ELSEWHERE
    jumps = (steps > max(ahead, 20 * usual)) | (steps < -behind)
    end = 0.0
    for run in np.split(stamps, np.flatnonzero(jumps) + 1):
        run += end - run.min()
        end = run.max() + usual
    return stamps
