"""The classes of characters that the tokenizer tells apart."""

import unicodedata
from functools import cache

LETTER, MARK, DIGIT, SYMBOL, UNKNOWN = "é", "\u0301", "٣", "©", "\0"

_OWN_RULES = frozenset(
    "\x80\x91\x92\x93\x94\x96\x97\xa0\xad‐–—―‘’‚‛“”„‟‹›«»…£€¤₠¢¼½¾⅓⅔٫٬⁺⁻₊₋⁰¹²³⁴⁵⁶⁷⁸⁹₀₁₂₃₄₅₆₇₈₉⁄、"
)


def shape_of(text: str) -> str:
    """Replace each character that no rule names by one that stands for its class."""
    return text if text.isascii() else "".join(map(_stand_in, text))


@cache
def _stand_in(character: str) -> str:
    if character.isascii() or character in _OWN_RULES:
        return character
    if character > "\uffff":
        return UNKNOWN
    category = unicodedata.category(character)
    if category == "Nd":
        return DIGIT
    return {"L": LETTER, "M": MARK, "S": SYMBOL, "P": SYMBOL, "Z": "\t"}.get(category[0], UNKNOWN)
