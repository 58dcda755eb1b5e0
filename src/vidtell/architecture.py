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
    general_words: int = Field(0, ge=0)
    """In a taught model, how many of the words the general one knows. 0: there is only one head."""
    general_tokens: int = Field(0, ge=0)
    """The general one's `Search.max_words`."""


Weights = dict[str, float]
"""Of each kind of evidence in `model/evidence.py`, by name, and a `bias`."""


class Checker(Schema):
    """Linear models of the evidence for a caption. `audit/calibrate.py` fits them to audits."""

    shortlist: dict[Style, Weights]
    """Picks the `finalists` that go through the text towers."""
    finalists: int = Field(3, gt=0)
    choice: dict[Style, Weights]
    confidence: Weights
    """The logit of the chance that a caption is right."""


class Search(Schema):
    beam: int = Field(4, gt=0, le=MAX_BEAM)
    length_penalty: float = Field(0.7, ge=0, le=2)
    """Captions are ranked by log-probability over length to this power."""
    max_words: int = Field(30, gt=0, le=500)
    """Also where training captions are cut."""
    steering: dict[Style, Annotated[float, Field(ge=0, le=20)]] = Field({"detailed": 4, "brief": 1})
    """The weight of the informativeness bonus, for a model with a word predictor. 0 is off."""
    fluency: float = Field(0, ge=0, le=100)
    """For an LSTM, the penalty on a trigram that its captions lacked, or a repeated word."""
    banned_words: tuple[str, ...] = ()
    """For a pretrained decoder, which can spell any word: those that it must not say."""
    checker: Checker | None = None
    """With one, a pretrained decoder draws `beam` candidates and checks them."""
