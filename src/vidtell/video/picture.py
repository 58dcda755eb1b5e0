"""A decoded frame to the picture that a player shows: upright, without bars, in 8-bit colour."""

from collections import defaultdict
from fractions import Fraction
from typing import Any, cast

import numpy as np
from av import VideoFrame
from av.filter import Graph
from av.video.reformatter import ColorRange, Colorspace, ColorTrc, VideoReformatter
from numpy.typing import NDArray

from vidtell.video.bars import NO_BARS, Margins, find_bars
from vidtell.video.spec import FrameSpec

Picture = NDArray[np.uint8]
"""`(height, width, 3)`, RGB."""

# Colour matrices, by their numbers in ITU-T H.273. FFmpeg's scaler refuses the rare ones.
_UNSPECIFIED, _YCGCO, _BT2020 = 2, 8, 9
_CONVERTIBLE = {0, 1, _UNSPECIFIED, 4, 5, 6, 7, _BT2020}
_YCGCO_TO_RGB = np.array([[1, -1, 1], [1, 1, 0], [1, -1, -1]], np.int16)
_BT2020_LUMA = np.array([0.2627, 0.6780, 0.0593])
_BT2020_TO_BT709 = np.array(
    [[1.6605, -0.5876, -0.0728], [-0.1246, 1.1329, -0.0083], [-0.0182, -0.1006, 1.1187]]
)
_WHITE_NITS = 203.0  # where HDR puts paper white (ITU-R BT.2408)
_KNEE = 0.8  # light below this share of white is kept as it is
_PROBE = 256  # the side of the grey copy in which bars are sought
_LONGEST = 16  # a longer, thinner picture is squeezed to this ratio, which bounds its memory


class Renderer:
    """Renders one video's frames. It keeps a scaler for each size, as they are slow to set up."""

    def __init__(self, pixel_aspect: float = 1.0) -> None:
        """`pixel_aspect` is a stored pixel's width over its height."""
        self._pixel_aspect = pixel_aspect
        self._scalers: dict[object, VideoReformatter] = defaultdict(VideoReformatter)

    def bars(self, frame: VideoFrame, previous: Margins = NO_BARS) -> Margins:
        """The frame's black bars, as it is stored."""
        grey = self._scale(frame, _PROBE, _PROBE, "gray", "point")
        return find_bars(grey, frame.width * self._pixel_aspect / frame.height, previous)

    def aspect(self, frame: VideoFrame, bars: Margins) -> float:
        """Width over height, of the upright picture within the bars."""
        width, height = frame.width * (1 - 2 * bars[1]), frame.height * (1 - 2 * bars[0])
        aspect = width * self._pixel_aspect / height
        return 1 / aspect if _orientation(frame)[0] else aspect

    def render(self, frame: VideoFrame, spec: FrameSpec, bars: Margins = NO_BARS) -> Picture:
        """Resize the picture to the spec's canvas, then cut the square from its centre."""
        height, width = spec.canvas or (spec.size, spec.size)
        if spec.resize == "proportional":
            aspect = min(max(self.aspect(frame, bars), 1 / _LONGEST), _LONGEST)
            height, width = (
                max(height, int(width / aspect + 1e-6)),
                max(width, int(height * aspect + 1e-6)),
            )
        pixels = self.resize(frame, height, width, spec.interpolation, bars)
        top, left = (height - spec.size) // 2, (width - spec.size) // 2
        return pixels[top : top + spec.size, left : left + spec.size].copy()  # frees the canvas

    def resize(
        self, frame: VideoFrame, height: int, width: int, interpolation: str, bars: Margins
    ) -> Picture:
        """The upright picture within the bars, at this size."""
        turned, down, across = _orientation(frame)
        rows, columns = (width, height) if turned else (height, width)
        # The bars are scaled with the picture, and then cut off.
        top, left = (
            round(n * bar / (1 - 2 * bar)) for n, bar in zip((rows, columns), bars, strict=True)
        )
        hdr = frame.color_trc in (ColorTrc.SMPTE2084, ColorTrc.ARIB_STD_B67)
        alpha = frame.format.has_palette or any(part.is_alpha for part in frame.format.components)
        pixels = self._scale(
            _top_field(frame) if frame.interlaced_frame else frame,
            rows + 2 * top,
            columns + 2 * left,
            "rgb48le" if hdr else "rgba" if alpha else "rgb24",
            interpolation,
        )[top : top + rows, left : left + columns]
        pixels = (pixels.swapaxes(0, 1) if turned else pixels)[::down, ::across]
        if hdr:
            pixels = _tone_map(pixels / 65535, frame.color_trc == ColorTrc.SMPTE2084)
        elif alpha:
            pixels = (pixels[..., :3] * (pixels[..., 3:] / 255)).round()
        return pixels.astype(np.uint8, copy=False)

    def _scale(
        self, frame: VideoFrame, height: int, width: int, layout: str, interpolation: str
    ) -> NDArray[Any]:
        if frame.colorspace == _YCGCO:
            frame = _from_ycgco(frame)
        elif frame.colorspace not in _CONVERTIBLE:  # BT.2020 is the nearest to most of the rest
            frame.colorspace = _BT2020
        # Players take untagged high definition for BT.709, where FFmpeg would take BT.601.
        untagged_hd = frame.colorspace == _UNSPECIFIED and max(frame.width, frame.height) >= 1280
        scaled = self._scalers[height, width, layout].reformat(
            frame,
            width,
            height,
            layout,
            src_colorspace=Colorspace.ITU709 if untagged_hd and not frame.format.is_rgb else None,
            src_color_range=ColorRange(frame.color_range),
            interpolation=interpolation.upper(),
            threads=1,
        )
        return scaled.to_ndarray()


def _from_ycgco(frame: VideoFrame) -> VideoFrame:
    frame.colorspace = _BT2020  # only while its planes are brought to one size and to full range
    planes = frame.reformat(format="yuv444p", dst_color_range=ColorRange.JPEG).to_ndarray()
    frame.colorspace = _YCGCO
    rgb = (np.dstack(list(planes)) - np.array([0, 128, 128], np.int16)) @ _YCGCO_TO_RGB.T
    return VideoFrame.from_ndarray(rgb.clip(0, 255).astype(np.uint8), "rgb24")


def _top_field(frame: VideoFrame) -> VideoFrame:
    """One moment of an interlaced frame's two. The scaler would keep both, as a comb."""
    graph = Graph()
    source = graph.add_buffer(
        width=frame.width, height=frame.height, format=frame.format, time_base=Fraction(1)
    )
    graph.link_nodes(source, graph.add("field", "top"), graph.add("buffersink")).configure()
    graph.push(frame)
    return cast(VideoFrame, graph.pull())


def _orientation(frame: VideoFrame) -> tuple[bool, int, int]:
    """Whether to swap the axes, and then the direction in which to read each."""
    side_data = frame.side_data.get("DISPLAYMATRIX")
    if side_data is None:
        return False, 1, 1
    # The stored point (x, y) is shown at (a x + c y, b x + d y).
    a, b, _, c, d = np.frombuffer(bytes(side_data), np.int32)[:5].tolist()
    turned = abs(b) > abs(a)
    down, across = (b, c) if turned else (d, a)
    return turned, -1 if down < 0 else 1, -1 if across < 0 else 1


def _tone_map(signal: NDArray[np.float64], pq: bool) -> NDArray[np.float64]:
    """BT.2100 signal in 0..1 to BT.709 in 0..255, with highlights rolled off."""
    if pq:
        root = signal ** (1 / 78.84375)
        ratio = np.maximum(root - 0.8359375, 0) / (18.8515625 - 18.6875 * root)
        nits = 10000 * ratio ** (1 / 0.1593017578125)
    else:
        bright = (np.exp((signal - 0.55991073) / 0.17883277) + 0.28466892) / 12
        scene = np.where(signal <= 0.5, signal**2 / 3, bright)
        nits = 1000 * scene * (scene @ _BT2020_LUMA)[..., None] ** 0.2
    light = np.maximum(nits / _WHITE_NITS @ _BT2020_TO_BT709.T, 0)
    peak = np.maximum(light.max(axis=-1, keepdims=True), _KNEE)
    rolled = _KNEE + (1 - _KNEE) * np.tanh((peak - _KNEE) / (1 - _KNEE))
    mapped: NDArray[np.float64] = (255 * (light * rolled / peak) ** (1 / 2.4)).round()
    return mapped
