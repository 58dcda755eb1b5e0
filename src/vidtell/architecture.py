"""The decoder's shape and its search settings, as recipes and model folders state them."""

from typing import Annotated, Literal

from pydantic import Field

from vidtell.options import MAX_BEAM, Style
from vidtell.schema import Schema

Width = Annotated[int, Field(gt=0, le=8192)]
Fraction = Annotated[float, Field(ge=0, lt=1)]


class Architecture(Schema):
    decoder: str = "lstm"
    fusion: str = "tddf"
    hidden: Width = 512
    layers: Literal[1, 2] = 1
    pathway: Width = 512
    """The width of Layers 2 to 4 of the fusion unit."""
    attention: Width = 128
    embedding: Width = 256
    """The width of the word embeddings and of the output layer's input."""
    dropout: Fraction = 0.3
    tie_words: bool = True
    """Whether the output layer shares the embedding matrix."""
    lexicon: bool = False
    """Whether words are also matched against the clip, through the backbones' text towers."""
    styles: bool = False
    """Whether it writes in two styles, detailed and brief, or in one."""


class Search(Schema):
    beam: int = Field(4, gt=0, le=MAX_BEAM)
    length_penalty: float = Field(0.7, ge=0, le=2)
    """Captions are ranked by log-probability over length to this power."""
    max_words: int = Field(30, gt=0, le=500)
    """Also where training captions are cut."""
    steering: dict[Style, Annotated[float, Field(ge=0, le=20)]] = Field({"detailed": 4, "brief": 1})
    """The weight of the informativeness bonus, for a model with a word predictor. 0 is off."""
