"""What a request may ask for."""

from typing import Literal

from pydantic import Field

from vidtell.library.request import SUBTITLES
from vidtell.options import MAX_BEAM, Style
from vidtell.schema import Schema


class Options(Schema):
    """The options of `vidtell caption`, less any that name a file or the machine's settings."""

    style: Style | None = Field(None, description="detailed, the default, or brief.")
    beam: int | None = Field(None, ge=1, le=MAX_BEAM, description="The search's width.")
    scenes: bool | None = Field(
        None, description="A caption for each scene. On for subtitles and past two minutes."
    )
    format: Literal["json", "csv", "srt", "vtt"] = Field(
        "json", description="All but json answer with what the command would write."
    )

    @property
    def by_scene(self) -> bool | None:
        """Whether to split the video; `None` leaves it to the video's length."""
        return True if self.scenes is None and self.format in SUBTITLES else self.scenes
