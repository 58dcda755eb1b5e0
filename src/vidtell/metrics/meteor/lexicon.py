"""Which words METEOR takes to be the same, to share a stem, or to be synonyms."""

from collections.abc import Sequence

import numpy as np

from vidtell.metrics.arrays import Ints, Multimap, distinct, expand, find, run_starts
from vidtell.metrics.meteor.fingerprints import fingerprint_words
from vidtell.metrics.meteor.stemmer import stem
from vidtell.metrics.meteor.tables import Tables

# How WordNet undoes regular inflections. The first result that it knows is the base form.
_REWRITES = [
    ("s", ""), ("ses", "s"), ("xes", "x"), ("zes", "z"), ("ches", "ch"), ("shes", "sh"),
    ("men", "man"), ("ies", "y"), ("es", "e"), ("es", ""), ("ed", "e"), ("ed", ""), ("ing", "e"),
    ("ing", ""), ("er", ""), ("est", ""), ("er", "e"), ("est", "e"),
]  # fmt: skip
_BY_LAST_LETTER = {
    ending[-1]: [rewrite for rewrite in _REWRITES if rewrite[0][-1] == ending[-1]]
    for ending, _ in _REWRITES
}


def _java_hashes(words: Sequence[str]) -> Ints:
    """METEOR compares these and not the words, so for it "tv" is "v8"."""
    encoded = [word.encode("utf-16", "surrogatepass")[2:] for word in words]
    sizes = np.array([len(word) // 2 for word in encoded], np.int64)
    owner, place = expand(1 - sizes, sizes)
    hashes = np.zeros(len(words), np.int64)
    np.add.at(hashes, owner, np.frombuffer(b"".join(encoded), np.uint16) * 31**-place)
    return hashes & 0xFFFFFFFF


def _synsets(words: Sequence[str], prints: Ints, tables: Tables) -> tuple[Ints, Ints]:
    """Every synset of every word or of its base forms: the word's number, and the synset."""
    irregular, listed = tables.bases.lookup(prints)
    exempt = set(irregular.tolist())
    guesses = [
        (number, word.removesuffix(ending) + replacement)
        for number, word in enumerate(words)
        if not (number in exempt or len(word) <= 2 or word.endswith("ss"))
        for ending, replacement in _BY_LAST_LETTER.get(word[-1], ())
        if word.endswith(ending)
    ]
    regular = np.array([number for number, _ in guesses], np.int64)
    guessed, _ = fingerprint_words(base for _, base in guesses)
    known, _ = find(tables.synsets.keys, guessed)
    first = known[run_starts(regular[known])]
    owners = np.concatenate([np.arange(len(words)), irregular, regular[first]])
    form, synsets = tables.synsets.lookup(np.concatenate([prints, listed, guessed[first]]))
    return owners[form], synsets


def link_words(words: Sequence[str], prints: Ints, predicted: int, tables: Tables) -> list[Ints]:
    """Pair each of the first `predicted` words with its matches: exact, by stem, by synonym.

    Each array has a row of predicted words and a row of the words that they match.
    """
    keys, stems = _java_hashes(words), _java_hashes(list(map(stem, words)))

    def different(left: Ints, right: Ints) -> Ints:
        return np.stack([left, right])[:, keys[left] != keys[right]]

    owners, synsets = _synsets(words, prints, tables)
    asked = np.flatnonzero(owners < predicted)
    row, synonyms = Multimap.of(synsets, owners).lookup(synsets[asked])
    pairs = distinct(owners[asked[row]] * len(words) + synonyms)
    return [
        np.stack(Multimap.of(keys).lookup(keys[:predicted])),
        different(*Multimap.of(stems).lookup(stems[:predicted])),
        different(pairs // len(words), pairs % len(words)),
    ]
