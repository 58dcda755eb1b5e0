"""The decoder's shape and its search settings, as recipes and model folders state them."""

from collections.abc import Iterable
from typing import Annotated, Literal

from pydantic import Field

from vidtell.errors import VidtellError
from vidtell.options import MAX_BEAM, FusionName, Style
from vidtell.schema import Schema

Width = Annotated[int, Field(gt=0, le=8192)]
Share = Annotated[float, Field(ge=0, lt=1)]


class Architecture(Schema):
    fusion: FusionName = "tddf"
    hidden: Width = 512
    layers: Literal[1, 2] = 1
    pathway: Width = 512
    """The width of Layers 2 to 4 of the fusion unit."""
    attention: Width = 128
    embedding: Width = 256
    """The width of the word vectors and of the readout."""
    dropout: Share = 0.3
    tie_words: bool = True
    """Whether the vocabulary layer reuses the word vectors."""
    lexicon: bool = False
    """Whether words are also matched against the clip, through the backbones' text towers."""
    styles: bool = False
    """Whether it writes in two styles, detailed and brief, or in one."""

    def channels(self, available: Iterable[str]) -> list[str]:
        """The channels that this system reads."""
        names = list(available)
        if self.fusion in ("appearance", "motion"):
            if self.fusion not in names:
                raise VidtellError(f"there are no {self.fusion} features, only {', '.join(names)}")
            return [self.fusion]
        if len(names) < 2 and self.fusion not in ("ta", "mean-pool"):
            raise VidtellError(
                f"{self.fusion} fuses two channels, and the features have only {names[0]}; "
                f"use --fusion {names[0]}"
            )
        return names


class Search(Schema):
    beam: int = Field(4, gt=0, le=MAX_BEAM)
    length_penalty: float = Field(0.7, ge=0, le=2)
    """Captions are ranked by log-probability over length to this power."""
    max_words: int = Field(30, gt=0, le=500)
    """Also where training captions are cut."""
    steering: dict[Style, Annotated[float, Field(ge=0, le=20)]] = Field({"detailed": 4, "brief": 1})
    """What a nat of expected information is worth, to a model with a forecast. 0 is no steering."""
