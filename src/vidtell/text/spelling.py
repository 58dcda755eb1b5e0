"""Misspellings in English training captions, which a decoder would learn to copy."""

from collections import Counter
from collections.abc import Iterable

from spellchecker import SpellChecker

_ENGLISH = 0.9  # the share of words that the dictionary must know
_COMMONER = 2
_SHORTEST = 4  # any shorter word is one letter away from many others


def misspelt(words: Iterable[str], spread: Counter[str]) -> list[str]:
    """Those of `words` that are slips. `spread` counts the clips that use each lower-case word.

    A slip is in no dictionary, and one edit away from a word that is, and that more clips use. That
    spares a trade's own terms, as a capital letter spares names.
    """
    dictionary = SpellChecker()
    known = dictionary.known(spread)
    if sum(spread[word] for word in known) < _ENGLISH * spread.total():
        return []
    return [
        word
        for word in words
        if word not in known
        and word.isalpha()
        and word.islower()
        and len(word) >= _SHORTEST
        and any(
            spread[near] >= _COMMONER * spread[word]
            for near in dictionary.edit_distance_1(word) & known
        )
    ]
