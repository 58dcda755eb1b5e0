"""When each frame of a video is shown, found from its packets and never from its header."""

from array import array
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from vidtell.errors import VideoError
from vidtell.video.bitstream import PacketParser
from vidtell.video.container import Packet, decode_packets, open_video, read_packets
from vidtell.video.timing import StreamInfo, falls_short, playing_times, timestamp


@dataclass(frozen=True)
class Timeline:
    """A video's frames in playing order. Packets are numbered from 0 in file order."""

    info: StreamInfo
    start: float
    end: float
    """Seconds on the player's clock, on which the sound may start before the picture."""
    times: NDArray[np.float64]
    packets: NDArray[np.intp]
    """The packet that holds each frame or, if `decoded`, its number in the codec's output."""
    entries: NDArray[np.intp]
    """The packet from which to decode in order to reach each frame."""
    sizes: NDArray[np.float64]
    """The bytes of each frame."""
    disposable: NDArray[np.intp] = field(default_factory=lambda: np.zeros(0, np.intp))
    """The packets that no other frame refers to."""
    promised: float | None = None
    """The length in the header, if the file ends well before it."""
    decoded: bool = False
    """Whether the frames were listed by decoding them all."""
    loaded: Mapping[int, Packet] = field(default_factory=dict)
    """The packets themselves, if they are a few keyframes that were read through the index."""

    @property
    def keyframes(self) -> NDArray[np.intp]:
        """The frames that decode by themselves."""
        return np.flatnonzero(self.entries == self.packets)

    def only(self, frames: slice) -> "Timeline":
        """The same video with these frames alone, numbered afresh."""
        names = "times", "packets", "entries", "sizes"
        return replace(self, **{name: getattr(self, name)[frames] for name in names})

    def at(self, times: NDArray[np.float64]) -> NDArray[np.intp]:
        """The frames that are shown at these times."""
        return np.maximum(np.searchsorted(self.times, times + 1e-6, side="right") - 1, 0)


def scan(path: Path) -> Timeline:
    """List the frames from their packets, decoding them only if those may be out of order."""
    rows = array("d")
    reached = 0.0
    with open_video(path) as (container, stream):
        info, parser = StreamInfo.read(container, stream), PacketParser(stream)
        for packet in read_packets(container):
            time, length = timestamp(packet)
            reached = max(reached, time + length)
            if packet.stream_index == stream.index:
                flags = packet.is_keyframe, packet.is_discard, *parser.parse(packet)
                rows.extend((time, length, packet.size, *flags))
    stamps, lengths, sizes, *columns, layers = np.frombuffer(rows).reshape(-1, 8).T
    flagged, hidden, entry, referenced = np.array(columns, bool)
    if hidden.all():
        raise VideoError(path, "its video stream has no frames")
    numbers = np.arange(len(stamps))
    if info.field_coded:  # the second of two packets that each last half a frame is no frame
        half = (lengths > 0) & (lengths < 0.75 * info.period)
        pairs_from = np.maximum.accumulate(np.where(half, numbers * flagged, numbers + 1))
        hidden |= half & (((numbers - pairs_from) % 2 == 1) | (numbers == max(numbers[-1], 1)))
        lengths = lengths * (1 + half)
    may_restart = (entry | (not info.reordered)) & ~hidden & ~np.roll(hidden, 1)
    times = playing_times(stamps, may_restart, info)
    # Frames that are shown before the first keyframe refer to pictures that the file lacks.
    playable = ~hidden & (times >= times[flagged.argmax()])
    order = np.flatnonzero(playable if playable.any() else ~hidden)
    order = order[np.argsort(times[order], kind="stable")]
    # In an open GOP, frames that follow an entry point but are shown before it need the one before.
    starts = np.union1d(numbers[entry], [0])
    slots = np.searchsorted(starts, order, side="right") - 1
    entries = starts[np.maximum(slots - (times[order] < times[starts[slots]]), 0)]
    disposable = numbers[~referenced & (layers == layers.max()) & (not info.field_coded)]
    promised = info.claimed if not info.broadcast and falls_short(reached, info.claimed) else None
    shown, end = info.on_player_clock(times[order], lengths[order[-1]])
    timeline = Timeline(
        info, float(shown[0]), end, shown, order, entries, sizes[order], disposable, promised
    )
    # B-frames whose timestamps only ever rise were stamped in decoding order.
    misordered = not referenced.all() and (np.diff(times) >= 0).all()
    if info.reordered and (not info.stamped or misordered or np.isnan(stamps).any()):
        return scan_by_decoding(path, timeline)
    return timeline


def scan_by_decoding(path: Path, scanned: Timeline) -> Timeline:
    """List the frames that a plain decode gives, whatever the packets say."""
    with open_video(path) as (container, stream):
        frames = decode_packets(stream, read_packets(container, stream))
        rows = np.array([(f.pts, f.dts, f.duration, f.key_frame) for f in frames], np.float64)
        unit = float(stream.time_base or 0)
    if not len(rows):
        raise VideoError(path, "the file is damaged: no frame decodes")
    pts, dts, lengths = rows.T[:3] * unit
    # FFmpeg's best-effort timestamp: whichever of the two is out of order less often.
    stamps = min(pts, dts, key=lambda own: (np.isnan(own).all(), np.sum(np.diff(own) <= 0)))
    times = np.sort(playing_times(stamps, rows[:, 3] > 0, scanned.info))
    times, end = scanned.info.on_player_clock(times, lengths[-1])
    promised = scanned.promised or (scanned.end if falls_short(end, scanned.end) else None)
    numbers, sizes = np.arange(len(times)), np.ones(len(times))
    timeline = Timeline(scanned.info, float(times[0]), end, times, numbers, 0 * numbers, sizes)
    return replace(timeline, promised=promised, decoded=True)
