"""Misspellings in English training captions, which a decoder would learn to copy."""

from collections import Counter
from collections.abc import Iterable

from spellchecker import SpellChecker

_ENGLISH = 0.9  # the share of words that the dictionary must know
_COMMONER = 2
_SHORTEST = 4  # any shorter word is one letter away from many others


def misspelt(words: Iterable[str], clip_counts: Counter[str]) -> list[str]:
    """Those of `words` that are typos. `clip_counts` has the clips that use each lower-case word.

    A typo is in no dictionary, and one edit away from a word that is, and that more clips use. That
    spares a trade's own terms, as a capital letter spares names.
    """
    dictionary = SpellChecker()
    known = dictionary.known(clip_counts)
    if sum(clip_counts[word] for word in known) < _ENGLISH * clip_counts.total():
        return []
    return [
        word
        for word in words
        if word not in known
        and word.isalpha()
        and word.islower()
        and len(word) >= _SHORTEST
        and any(
            clip_counts[near] >= _COMMONER * clip_counts[word]
            for near in dictionary.edit_distance_1(word) & known
        )
    ]
