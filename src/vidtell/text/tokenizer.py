"""What search, sampling, training and explanation need of a tokenizer."""

from collections.abc import Sequence
from typing import Protocol


class Tokenizer(Protocol):
    """Text to token ids and back. A token may be a word or a part of one."""

    bos: int
    eos: int
    banned: Sequence[int]
    """Tokens that are never generated."""
    openers: Sequence[int]
    """Tokens that may only begin a caption."""
    repeatable: Sequence[int]
    """Tokens that may follow themselves."""
    tokens: Sequence[str]
    """The word that each token stands for, or "" if it is only a fragment."""
    entries: Sequence[str]
    """The words that a model folder stores."""

    def __len__(self) -> int: ...

    def find(self, word: str) -> int | None:
        """The token that is this whole word, if there is one."""

    def encode(self, sentence: str, max_tokens: int) -> list[int]:
        """Tokens and EOS. A longer sentence is truncated, and gets no EOS."""

    def words(self, tokens: Sequence[int]) -> list[tuple[str, range]]:
        """Each word, with the positions of its tokens."""

    def decode(self, tokens: Sequence[int]) -> str:
        """The sentence as a user sees it, from tokens without EOS."""
