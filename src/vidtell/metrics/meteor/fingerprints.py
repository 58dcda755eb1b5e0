"""64-bit fingerprints of phrases, which stand for them in the index.

A fingerprint is a polynomial in the phrase's UTF-8 bytes, with a space after every word. That of a
phrase follows from those of its words, so no phrase of a caption is ever built as a string.
"""

from collections.abc import Iterable
from functools import lru_cache

import numpy as np

from vidtell.metrics.arrays import Ints, find

_BASE = 0x5851F42D4C957F2D
_INVERSE = pow(_BASE, -1, 1 << 64)
_TOP_BITS = 20


@lru_cache(maxsize=2)
def _powers(base: int, bits: int) -> Ints:
    factors = np.full(1 << bits, base, np.uint64).view(np.int64)
    factors[0] = 1
    return np.cumprod(factors)


def fingerprint_lines(text: bytes) -> tuple[Ints, Ints]:
    """For each line, all ending in a newline: its fingerprint, and its shift.

    Phrase `a` followed by phrase `b` has `fingerprint[a] + shift[a] * fingerprint[b]`.
    """
    codes = np.frombuffer(text, np.uint8).copy()
    ends = np.flatnonzero(codes == ord("\n"))
    codes[ends] = ord(" ")
    bounds = np.append(0, ends + 1)
    bits = len(codes).bit_length()
    powers = _powers(_BASE, bits)
    sums = np.add.reduceat(codes * powers[: len(codes)], bounds[:-1])
    return sums * _powers(_INVERSE, bits)[bounds[:-1]], powers[np.diff(bounds)]


def fingerprint_words(words: Iterable[str]) -> tuple[Ints, Ints]:
    """The fingerprint and the shift of each word."""
    return fingerprint_lines("\n".join([*words, ""]).encode(errors="surrogatepass"))


def find_fingerprints(keys: Ints, queries: Ints) -> tuple[Ints, Ints]:
    """`find`, for when most queries are absent: their top bits rule them out without a search."""
    present = np.zeros(1 << _TOP_BITS, dtype=bool)
    present[keys >> 64 - _TOP_BITS] = True
    likely = np.flatnonzero(present[queries >> 64 - _TOP_BITS])
    found, places = find(keys, queries[likely])
    return likely[found], places
