"""METEOR's word matchers: exact, stem and WordNet synonym."""

from functools import lru_cache

import numpy as np
from snowballstemmer import EnglishStemmer

from vidtell.metrics.arrays import Ints, Multimap, distinct, expand, find, run_starts
from vidtell.metrics.meteor.fingerprints import fingerprint_words
from vidtell.metrics.meteor.tables import Tables

# How WordNet undoes regular inflections. The first result that it knows is the base form.
_REWRITES = [
    ("s", ""), ("ses", "s"), ("xes", "x"), ("zes", "z"), ("ches", "ch"), ("shes", "sh"),
    ("men", "man"), ("ies", "y"), ("es", "e"), ("es", ""), ("ed", "e"), ("ed", ""), ("ing", "e"),
    ("ing", ""), ("er", ""), ("est", ""), ("er", "e"), ("est", "e"),
]  # fmt: skip
_ENDINGS = tuple(ending for ending, _ in _REWRITES)


@lru_cache(maxsize=1 << 16)
def stem(word: str) -> str:
    """The Snowball 2 stem. Snowball 3, which `snowballstemmer.stemmer` may pick, changes scores."""
    return str(EnglishStemmer().stemWord(word))  # an instance cannot be shared between threads


def _java_hashes(words: list[str]) -> Ints:
    """Java's `String.hashCode`. METEOR compares these, so collisions such as "tv", "v8" match."""
    encoded = [word.encode("utf-16", "surrogatepass")[2:] for word in words]
    sizes = np.array([len(word) // 2 for word in encoded], np.int64)
    owner, place = expand(1 - sizes, sizes)
    hashes = np.zeros(len(words), np.int64)
    np.add.at(hashes, owner, np.frombuffer(b"".join(encoded), np.uint16) * 31**-place)
    return hashes & 0xFFFFFFFF


def _synsets(words: list[str], fingerprints: Ints, tables: Tables) -> tuple[Ints, Ints]:
    """Every synset of every word or of its base forms: the word's number, and the synset."""
    irregular, listed = tables.bases.lookup(fingerprints)
    exempt = set(irregular.tolist())
    candidates = [
        (number, word.removesuffix(ending) + replacement)
        for number, word in enumerate(words)
        if word.endswith(_ENDINGS) and not (number in exempt or len(word) <= 2 or word[-2:] == "ss")
        for ending, replacement in _REWRITES
        if word.endswith(ending)
    ]
    regular = np.array([number for number, _ in candidates], np.int64)
    lemmas, _ = fingerprint_words(base for _, base in candidates)
    known, _ = find(tables.synsets.keys, lemmas)
    first = known[run_starts(regular[known])]
    owners = np.concatenate([np.arange(len(words)), irregular, regular[first]])
    form, synsets = tables.synsets.lookup(np.concatenate([fingerprints, listed, lemmas[first]]))
    return owners[form], synsets


def link_words(words: list[str], fingerprints: Ints, predicted: int, tables: Tables) -> list[Ints]:
    """Pair each of the first `predicted` words with its matches: exact, by stem, by synonym.

    Each array has a row of predicted words and a row of the words that they match.
    """
    keys, stems = _java_hashes(words), _java_hashes(list(map(stem, words)))

    def different(left: Ints, right: Ints) -> Ints:
        return np.stack([left, right])[:, keys[left] != keys[right]]

    owners, synsets = _synsets(words, fingerprints, tables)
    queries = np.flatnonzero(owners < predicted)
    row, synonyms = Multimap.of(synsets, owners).lookup(synsets[queries])
    pairs = distinct(owners[queries[row]] * len(words) + synonyms)
    return [
        np.stack(Multimap.of(keys).lookup(keys[:predicted])),
        different(*Multimap.of(stems).lookup(stems[:predicted])),
        different(pairs // len(words), pairs % len(words)),
    ]
