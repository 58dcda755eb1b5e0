"""METEOR's counts for each clip's best reference, and the score that follows from counts."""

from collections.abc import Sequence

import numpy as np

from vidtell.metrics.arrays import Flags, Floats, expand, ratio, run_starts, sum_by
from vidtell.metrics.meteor.alignment import align_words
from vidtell.metrics.meteor.candidates import SIDES, Matches, Pairs, find_candidates
from vidtell.metrics.meteor.normalise import normalise
from vidtell.metrics.meteor.tables import Tables

ALPHA, BETA, GAMMA, DELTA = 0.85, 0.2, 0.6, 0.75
_MATCHER_WEIGHTS = np.array([1.0, 0.6, 0.8, 0.6])
_CLASS_WEIGHTS = np.array([DELTA, 1 - DELTA])  # content words, function words
_BATCH = 1_500_000  # pairs of words that may be compared at once; this bounds the memory used
_EPSILON = 1e-9

# A row of statistics: matched words by (side, class, matcher), all words by (side, class), chunks.
_MATCHED, _WORDS, _CHUNKS = slice(0, 16), slice(16, 20), 20


def meteor(statistics: Floats) -> Floats:
    """The score for each row of statistics: one clip's, or the sum of a corpus's."""
    matched = statistics[:, _MATCHED].reshape(-1, 2, 2, 4)
    words = statistics[:, _WORDS].reshape(-1, 2, 2)
    terms = (matched * _MATCHER_WEIGHTS * _CLASS_WEIGHTS[:, None]).reshape(-1, 2, 8)
    # Rounding can decide between references, so terms are added strictly from left to right.
    shares = ratio(terms.cumsum(axis=2)[:, :, -1], (words * _CLASS_WEIGHTS).sum(axis=2))
    fragmentation = ratio(statistics[:, _CHUNKS], matched.sum(axis=(1, 2, 3)) / 2)
    return _combine(shares[:, 0], shares[:, 1], fragmentation)


def _combine(precision: Floats, recall: Floats, fragmentation: Floats) -> Floats:
    with np.errstate(divide="ignore"):
        mean = 1 / ((1 - ALPHA) / precision + ALPHA / recall)
    return mean * (1 - GAMMA * fragmentation**BETA)


def meteor_statistics(
    predictions: Sequence[str], references: Sequence[Sequence[str]], tables: Tables
) -> Floats:
    """Counts for each tokenized prediction's best reference, the first on a tie: `(clips, 21)`."""
    rows, batch, size = [], [], 0
    for number, (prediction, texts) in enumerate(zip(predictions, references, strict=True), 1):
        words, others = normalise(prediction), list(map(normalise, dict.fromkeys(texts)))
        batch.append((words, others))
        size += (len(words) + 4) * sum(map(len, others))
        if size > _BATCH or number == len(predictions):
            predicted, referred = zip(*batch, strict=True)
            rows.append(_best_references(*find_candidates(predicted, referred, tables)))
            batch, size = [], 0
    return np.vstack(rows)


def _best_references(pairs: Pairs, candidates: Matches) -> Floats:
    """Align each clip's most promising reference, then only those that could still beat it."""
    function = _sum_words(pairs, pairs.function)
    words = np.stack([pairs.lengths - function, function], axis=2)  # (side, pair, class)
    bound = _upper_bound(pairs, candidates, words)
    first_pairs = run_starts(pairs.clip)
    statistics = np.zeros((len(bound), _CHUNKS + 1))
    scores = np.full(len(bound), -1.0)

    def best(values: Floats) -> Floats:
        return np.maximum.reduceat(values, first_pairs)[pairs.clip]

    def evaluate(wanted: Flags) -> None:
        statistics[wanted] = _count(pairs, candidates, words, wanted)
        scores[wanted] = meteor(statistics[wanted])

    evaluate(bound == best(bound))
    evaluate((scores < 0) & (bound > best(scores) - _EPSILON))
    winners = np.flatnonzero(scores == best(scores))
    return statistics[winners[run_starts(pairs.clip[winners])]]


def _sum_words(pairs: Pairs, values: Floats | Flags) -> Floats:
    """Add up a value of each word over each sentence: `(2, pairs)`."""
    sentence, _ = expand(pairs.offsets.ravel(), pairs.lengths.ravel())
    return sum_by(sentence, values, pairs.lengths.size).reshape(2, -1)


def _upper_bound(pairs: Pairs, candidates: Matches, words: Floats) -> Floats:
    """Each pair's score if every word got its best candidate, and all lay in one chunk."""
    weight = np.zeros(len(pairs.function))
    for side in SIDES:
        match, word = candidates.words(pairs, side)
        np.maximum.at(weight, word, _MATCHER_WEIGHTS[candidates.matcher[match]])
    weight *= _CLASS_WEIGHTS[pairs.function.astype(np.int8)]
    precision, recall = ratio(_sum_words(pairs, weight), (words * _CLASS_WEIGHTS).sum(axis=2))
    covered = _sum_words(pairs, weight > 0)
    chunks = np.where((covered < pairs.lengths).any(axis=0), 1.0, 0.0)
    return _combine(precision, recall, ratio(chunks, covered.mean(axis=0)))


def _count(pairs: Pairs, candidates: Matches, words: Floats, wanted: Flags) -> Floats:
    """Align the wanted pairs, and give a row of statistics for each."""
    matches, chunks = align_words(pairs, candidates, wanted)
    row = np.cumsum(wanted) - 1
    matched = np.zeros((row[-1] + 1, 2, 2, 4))
    for side in SIDES:
        match, word = matches.words(pairs, side)
        word_class = pairs.function[word].astype(np.int8)
        cells = row[matches.pair[match]], word_class, matches.matcher[match]
        np.add.at(matched[:, side], cells, 1)
    # A pair that is wholly matched in one chunk counts as having none.
    whole = (matched.sum(axis=(2, 3)) == pairs.lengths.T[wanted]).all(axis=1)
    chunks = np.where(whole & (chunks[wanted] == 1), 0, chunks[wanted])
    totals = words[:, wanted].transpose(1, 0, 2)
    return np.column_stack([matched.reshape(-1, 16), totals.reshape(-1, 4), chunks])
