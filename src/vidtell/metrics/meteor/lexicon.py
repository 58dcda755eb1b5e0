"""Which words METEOR takes to be the same, to share a stem, or to be synonyms."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from vidtell.metrics.arrays import Ints, Multimap, find, run_starts
from vidtell.metrics.meteor.fingerprints import fingerprint_words
from vidtell.metrics.meteor.stemmer import stem
from vidtell.metrics.meteor.tables import Tables

# How WordNet undoes regular inflections. The first result that it knows is the base form.
_REWRITES = [
    ("s", ""), ("ses", "s"), ("xes", "x"), ("zes", "z"), ("ches", "ch"), ("shes", "sh"),
    ("men", "man"), ("ies", "y"), ("es", "e"), ("es", ""), ("ed", "e"), ("ed", ""), ("ing", "e"),
    ("ing", ""), ("er", ""), ("est", ""), ("er", "e"), ("est", "e"),
]  # fmt: skip
_ENDINGS = tuple(ending for ending, _ in _REWRITES)

Links = tuple[Ints, Ints]


def _java_hash(word: str) -> int:
    """METEOR compares this and not the word, so for it "tv" is "v8"."""
    value = 0
    for unit in memoryview(word.encode("utf-16", "surrogatepass")[2:]).cast("H"):
        value = value * 31 + unit
    return value & 0xFFFFFFFF


@lru_cache(maxsize=1 << 16)
def _keys(word: str) -> tuple[int, int]:
    key, stemmed = _java_hash(word), stem(word)
    return key, key if stemmed == word else _java_hash(stemmed)


def _synsets(words: Sequence[str], prints: Ints, tables: Tables) -> tuple[Ints, Ints]:
    """Every synset of every word or of its base forms: the word's number, and the synset."""
    irregular, listed = tables.bases.lookup(prints)
    exempt = set(irregular.tolist())
    guesses = [
        (number, word.removesuffix(ending) + replacement)
        for number, word in enumerate(words)
        if word.endswith(_ENDINGS)
        and not (number in exempt or len(word) <= 2 or word.endswith("ss"))
        for ending, replacement in _REWRITES
        if word.endswith(ending)
    ]
    regular = np.array([number for number, _ in guesses], np.int64)
    guessed, _ = fingerprint_words(base for _, base in guesses)
    known, _ = find(tables.synsets.keys, guessed)
    first = known[run_starts(regular[known])]
    owners = np.concatenate([np.arange(len(words)), irregular, regular[first]])
    form, synsets = tables.synsets.lookup(np.concatenate([prints, listed, guessed[first]]))
    return owners[form], synsets


def link_words(words: Sequence[str], prints: Ints, predicted: int, tables: Tables) -> list[Links]:
    """Pair each of the first `predicted` words with its matches: exact, by stem, by synonym."""
    keys, stems = np.array(list(map(_keys, words)), np.int64).reshape(-1, 2).T

    def different(left: Ints, right: Ints) -> Links:
        differ = keys[left] != keys[right]
        return left[differ], right[differ]

    owners, synsets = _synsets(words, prints, tables)
    asked = np.flatnonzero(owners < predicted)
    row, synonyms = Multimap.of(synsets, owners).lookup(synsets[asked])
    pairs = np.unique(owners[asked[row]] * len(words) + synonyms)
    return [
        Multimap.of(keys).lookup(keys[:predicted]),
        different(*Multimap.of(stems).lookup(stems[:predicted])),
        different(pairs // len(words), pairs % len(words)),
    ]
