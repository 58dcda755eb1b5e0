"""A decoded frame to the picture that a player shows: upright, in natural 8-bit colour."""

from dataclasses import dataclass
from fractions import Fraction
from typing import Any, cast

import numpy as np
from av import VideoFrame
from av.filter import Graph
from av.video.reformatter import ColorRange, Colorspace, ColorTrc, VideoReformatter
from numpy.typing import NDArray

from vidtell.video.bars import find_bars

Picture = NDArray[np.uint8]
"""Height x width x RGB."""

_UNSPECIFIED = 2
_BT2020_LUMA = np.array([0.2627, 0.6780, 0.0593])
_BT2020_TO_BT709 = np.array(
    [[1.6605, -0.5876, -0.0728], [-0.1246, 1.1329, -0.0083], [-0.0182, -0.1006, 1.1187]]
)
_WHITE_NITS = 203.0  # where HDR puts paper white (ITU-R BT.2408)
_KNEE = 0.8  # light below this share of white is kept as it is
_PROBE = 256  # the side of the grey copy in which bars are sought
_LONGEST = 16  # a longer, thinner picture is squeezed to this ratio, which bounds its memory


@dataclass(frozen=True)
class Framing:
    """Resize the upright picture to a canvas, then cut a square of side `size` from its centre."""

    size: int
    canvas: tuple[int, int] | None = None
    """Height and width; by default the square's own."""
    proportional: bool = False
    """Keep the shape that a player shows, and cover the canvas, in place of squeezing to fit it."""
    interpolation: str = "bicubic"

    def resized(self, ratio: float) -> tuple[int, int]:
        """The height and width for a picture that is `ratio` times as wide as it is high."""
        height, width = self.canvas or (self.size, self.size)
        if not self.proportional:
            return height, width
        ratio = min(max(ratio, 1 / _LONGEST), _LONGEST)
        return max(height, int(width / ratio + 1e-6)), max(width, int(height * ratio + 1e-6))


def render(
    frame: VideoFrame, framing: Framing, scaler: VideoReformatter, pixel_aspect: float = 1.0
) -> Picture:
    """The framed picture. `pixel_aspect` is a stored pixel's width over its height."""
    turned, down, across = _orientation(frame)
    ratio = frame.width * pixel_aspect / frame.height
    grey = frame.reformat(_PROBE, _PROBE, "gray", interpolation="POINT", threads=1).to_ndarray()
    bar_y, bar_x = find_bars(grey, ratio)
    ratio *= (1 - 2 * bar_x) / (1 - 2 * bar_y)
    height, width = framing.resized(1 / ratio if turned else ratio)
    rows, columns = (width, height) if turned else (height, width)
    # The bars are scaled with the picture, and then cut off.
    above, beside = round(rows * bar_y / (1 - 2 * bar_y)), round(columns * bar_x / (1 - 2 * bar_x))
    hdr = frame.color_trc in (ColorTrc.SMPTE2084, ColorTrc.ARIB_STD_B67)
    alpha = frame.format.has_palette or any(part.is_alpha for part in frame.format.components)
    # Players take untagged high definition for BT.709, where FFmpeg would take BT.601.
    untagged_hd = frame.colorspace == _UNSPECIFIED and max(frame.width, frame.height) >= 1280
    pixels: NDArray[Any] = scaler.reformat(
        _top_field(frame) if frame.interlaced_frame else frame,
        columns + 2 * beside,
        rows + 2 * above,
        "rgb48le" if hdr else "rgba" if alpha else "rgb24",
        src_colorspace=Colorspace.ITU709 if untagged_hd and not frame.format.is_rgb else None,
        src_color_range=ColorRange(frame.color_range),
        interpolation=framing.interpolation.upper(),
        threads=1,
    ).to_ndarray()[above : above + rows, beside : beside + columns]
    pixels = (pixels.swapaxes(0, 1) if turned else pixels)[::down, ::across]
    top, left = (height - framing.size) // 2, (width - framing.size) // 2
    pixels = pixels[top : top + framing.size, left : left + framing.size]
    if hdr:
        pixels = _tone_map(pixels / 65535, frame.color_trc == ColorTrc.SMPTE2084)
    elif alpha:
        pixels = (pixels[..., :3] * (pixels[..., 3:] / 255)).round()
    return np.array(pixels, dtype=np.uint8, order="C")  # a copy, which lets the canvas go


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
