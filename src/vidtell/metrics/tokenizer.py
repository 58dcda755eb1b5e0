"""The tokens that the COCO caption scorer gets from its Penn Treebank tokenizer."""

import re
from functools import lru_cache

from vidtell.metrics.lexer import lex

_DROPPED = frozenset(["''", "'", "``", "`", ".", "?", "!", ",", ":", "-", "--", "...", ";"])
_LINE_BREAK = re.compile("[\n\r\v\f\x85\u2028\u2029]")
# Only tags, groups of digits and full stops that may end a sentence look across a space.
_CROSSES_SPACES = re.compile(r"[<.)\d](?:(?<=<)|(?<=\.)\s+[\dA-Z.]|\s\d)")


def tokenize(text: str) -> str:
    """Lower-case a caption, drop its punctuation and join its tokens with single spaces."""
    if not text.isprintable():
        text = _LINE_BREAK.sub(" ", text)
    pieces = [text] if _CROSSES_SPACES.search(text) else text.split(" ")
    return " ".join(filter(None, map(_tokenize_piece, pieces))).rstrip()


@lru_cache(maxsize=1 << 16)
def _tokenize_piece(text: str) -> str:
    return " ".join(token.lower() for token in lex(text) if token not in _DROPPED)
