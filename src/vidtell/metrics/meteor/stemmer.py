"""Porter's second English stemmer, as it stood when METEOR 1.5 was built.

Snowball 3 changed the stems of common words ("adding", "evening"), and with them the scores. This
keeps the old ones without pinning a package that other libraries need at its newer version.
"""

import re
from functools import lru_cache

_IRREGULAR = {
    "skis": "ski", "skies": "sky", "dying": "die", "lying": "lie", "tying": "tie", "idly": "idl",
    "gently": "gentl", "ugly": "ugli", "early": "earli", "only": "onli", "singly": "singl",
    "sky": "sky", "news": "news", "howe": "howe", "atlas": "atlas", "cosmos": "cosmos",
    "bias": "bias", "andes": "andes",
}  # fmt: skip
_NOT_INFLECTED = frozenset(
    ["inning", "outing", "canning", "herring", "earring", "proceed", "exceed", "succeed"]
)

_CONSONANT_Y = re.compile("(^|[aeiouy])y")
_VOWEL = re.compile("[aeiouy]")
_SYLLABLE = ".*?[aeiouy][^aeiouy]|.*"
_REGIONS = re.compile(f"(gener|commun|arsen|{_SYLLABLE})({_SYLLABLE})")
_SHORT_ENDING = re.compile("(?:[^aeiouy][aeiouy][^aeiouywxY]|^[aeiouy][^aeiouy])$")


class _Step:
    """Replaces a word's longest listed suffix, if it lies far enough into the word.

    A rule reads `suffix>replacement`, or `letters|suffix>replacement` if one of those letters must
    come before the suffix.
    """

    def __init__(self, rules: str) -> None:
        self._rules = {}
        for rule in rules.split():
            letters, _, change = rule.rpartition("|")
            suffix, _, replacement = change.partition(">")
            self._rules[suffix] = (tuple(letters) or ("",), replacement)
        self._suffixes = tuple(sorted(self._rules, key=len, reverse=True))

    def __call__(self, word: str, region: int) -> str:
        if not word.endswith(self._suffixes):
            return word
        suffix = next(filter(word.endswith, self._suffixes))
        base = word.removesuffix(suffix)
        letters, replacement = self._rules[suffix]
        return base + replacement if len(base) >= region and base.endswith(letters) else word


_shorten_double_suffix = _Step(
    """tional>tion enci>ence anci>ance abli>able entli>ent izer>ize ization>ize ational>ate
    ation>ate ator>ate alism>al aliti>al alli>al fulness>ful ousli>ous ousness>ous iveness>ive
    iviti>ive biliti>ble bli>ble l|ogi>og fulli>ful lessli>less cdeghkmnrt|li"""
)
_shorten_suffix = _Step("tional>tion ational>ate alize>al icate>ic iciti>ic ical>ic ful ness")
_remove_ative = _Step("ative")
_remove_suffix = _Step(
    "al ance ence er ic able ible ant ement ment ent ism ate iti ous ive ize st|ion"
)


@lru_cache(maxsize=1 << 16)
def stem(word: str) -> str:
    """The stem of a lower-case word."""
    if word in _IRREGULAR or len(word) < 3:
        return _IRREGULAR.get(word, word)
    word = word.removeprefix("'")
    if "y" in word:
        word = _CONSONANT_Y.sub(r"\1Y", word)
    regions = _REGIONS.match(word)
    assert regions, "the pattern matches any text"
    first, second = regions.end(1), regions.end(2)
    word = _singular(word)
    if word not in _NOT_INFLECTED:
        word = _without_tense(word, first)
        if len(word) > 2 and word[-1] in "yY" and word[-2] not in "aeiouy":
            word = word[:-1] + "i"
        word = _shorten_double_suffix(word, first)
        shorter = _shorten_suffix(word, first)
        word = _remove_ative(word, second) if shorter == word else shorter
        word = _without_last_letter(_remove_suffix(word, second), first, second)
    return word.replace("Y", "y")


def _singular(word: str) -> str:
    if "'" in word:
        word = re.sub("'(s'?)?$", "", word)
    if word.endswith("sses"):
        return word[:-2]
    if word.endswith(("ied", "ies")):
        return word[:-2] if len(word) > 4 else word[:-1]
    if word.endswith("s") and not word.endswith(("us", "ss")) and _VOWEL.search(word[:-2]):
        return word[:-1]
    return word


def _without_tense(word: str, region: int) -> str:
    if not word.endswith(("ed", "edly", "ing", "ingly")):
        return word
    plain = word.removesuffix("ly")
    if plain.endswith("eed"):
        return plain[:-1] if len(plain) - 3 >= region else word
    base = plain[:-2] if plain.endswith("ed") else plain[:-3]
    if not _VOWEL.search(base):
        return word
    if base[-2:] == base[-1] * 2 and base[-1] in "bdfgmnprt":
        return base[:-1]
    if base.endswith(("at", "bl", "iz")) or (len(base) == region and _SHORT_ENDING.search(base)):
        return base + "e"
    return base


def _without_last_letter(word: str, first: int, second: int) -> str:
    base = word[:-1]
    if word.endswith(("e", "ll")) and len(base) >= second:
        return base
    if word.endswith("e") and len(base) >= first and not _SHORT_ENDING.search(base):
        return base
    return word
