"""Reading packet headers, to learn where decoding may start and which frames it may skip.

A container's keyframe flag proves nothing: it is also set on intra-refresh points, on placeholder
packets, and on every packet of a file that has lost its index.
"""

import re
from collections.abc import Iterator

from av.video.stream import VideoStream

from vidtell.video.container import Packet

_INTRA_ONLY = "cfhd dnxhd dvvideo ffvhuff huffyuv jpeg2000 mjpeg prores rawvideo utvideo v210"
# How a packet that decodes by itself begins. Codecs that are not here decode from the start.
_KEYFRAME_PATTERNS = dict.fromkeys(_INTRA_ONLY.split(), b"") | {
    "av1": rb"(\x12\x00)?\x0a",  # a sequence header
    "ffv1": rb"[\x80-\xff]",  # the range-coded keyframe bit
    "mpeg1video": rb"\x00+\x01\xb3",  # a sequence header
    "mpeg2video": rb"\x00+\x01\xb3",
    "mpeg4": rb"(?s)(?>.{0,256}?\x00\x00\x01\xb6)[\x00-\x3f]",  # the first picture is intra-coded
    "png": rb"\x89PNG",
    "vp8": rb"(?s)...\x9d\x01\x2a",  # the keyframe's sync code
    "vp9": rb"[\x80-\xa3]\x49\x83\x42",
}
_MPEG4_HEADER = re.compile(rb"(?s)\x00\x00\x01[\x20-\x2f].+?\x00\x00\x01")
_START_CODE = re.compile(rb"\x00\x00\x01(?=...)", re.DOTALL)
# An H.264 SEI message that promises exact pictures from this one on, as in an open GOP.
_EXACT_RECOVERY_POINT = re.compile(rb"\x06\x06[\x01\x02][\xc0-\xff]")


class PacketParser:
    """Takes one stream's packets in file order."""

    def __init__(self, stream: VideoStream) -> None:
        self._codec = stream.codec_context.codec.canonical_name
        # MP4 and its like put a length before each NAL unit, where broadcasts put a start code.
        extradata, at = stream.codec_context.extradata or b"", 4 if self._codec == "h264" else 21
        self._prefix = (extradata[at] & 3) + 1 if extradata[:1] == b"\1" and extradata[at:] else 0
        self._first_headers: bytes | None = None
        self._headers_changed = False

    def parse(self, packet: Packet) -> tuple[bool, bool, int]:
        """Whether it is an entry point, whether frames of its layer refer to it, and that layer.

        From an entry point, a codec that has seen only the first packet gives exact pictures.
        """
        data = memoryview(packet)
        if self._codec in ("h264", "hevc"):
            intra, referenced, layer, headers, complete = self._parse_nal_units(data)
        else:
            pattern = _KEYFRAME_PATTERNS.get(self._codec)
            intra = pattern is not None and bool(re.match(pattern, data))
            header = _MPEG4_HEADER.search(data[:128]) if self._codec == "mpeg4" else None
            headers, complete = (header[0], True) if header else (b"", False)
            referenced, layer = True, 0
        for name in ("new_extradata", "palette"):
            if packet.has_sidedata(name):
                headers, complete = headers + bytes(packet.get_sidedata(name)), True
        if self._first_headers is None:
            self._first_headers = headers
        self._headers_changed |= headers not in (b"", self._first_headers)
        entry = packet.is_keyframe and intra and (complete or not self._headers_changed)
        return entry, referenced or bool(headers), layer

    def _parse_nal_units(self, data: memoryview) -> tuple[bool, bool, int, bytes, bool]:
        """Whether intra-coded, whether referenced, its layer, its parameter sets, whether all."""
        headers, kinds, recovers = b"", set[int](), False
        for unit in self._nal_units(data):
            if self._codec == "h264":
                kind = unit[0] & 31
                if 1 <= kind <= 5:  # a slice, of an IDR picture if 5
                    return kind == 5 or recovers, unit[0] > 31, 0, headers, kinds >= {7, 8}
                recovers |= kind == 6 and bool(_EXACT_RECOVERY_POINT.match(unit))
            elif (kind := unit[0] >> 1 & 63) < 32:  # a slice, of an IRAP picture from 16 on
                intra = 16 <= kind <= 21
                return intra, intra or kind % 2 == 1, unit[1] & 7, headers, kinds >= {32, 33, 34}
            if kind in (7, 8, 32, 33, 34):
                kinds.add(kind)
                headers += unit
        return False, True, 0, headers, False

    def _nal_units(self, data: memoryview) -> Iterator[memoryview]:
        """Each unit, as far as the first slice, whose end is not sought."""
        at = 0
        while self._prefix and (start := at + self._prefix) + 2 <= len(data):
            at = start + int.from_bytes(data[at:start])
            yield data[start : max(at, start + 2)]
        for code in () if self._prefix else _START_CODE.finditer(data):
            following = _START_CODE.search(data, code.end() + 2, code.end() + 512)
            yield data[code.end() : following.start() if following else code.end() + 512]
