"""Which frames of a clip a channel sees, and at what size."""

from typing import Literal

from pydantic import Field, PositiveInt

from vidtell.schema import Schema


class FrameSpec(Schema):
    frames: PositiveInt
    """Steps in a clip. One frame is picked in each of this many equal parts."""
    phase: float = Field(ge=0, lt=1)
    """How far through its part each frame is."""
    size: PositiveInt
    """The side of the square that the network sees."""
    resize: Literal["squeeze", "proportional"] = "squeeze"
    """Whether the picture is made to fit the canvas, or keeps its shape and covers it."""
    canvas: tuple[PositiveInt, PositiveInt] | None = None
    """The height and width from whose centre the square is cut, if not the square's own."""
    interpolation: Literal["bilinear", "bicubic"] = "bicubic"
    run: PositiveInt = 1
    """Consecutive frames in a step, centred on its pick and kept within the clip."""
