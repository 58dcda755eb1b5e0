"""The n-grams that predictions share with their references, counted once for BLEU and CIDEr-D."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from vidtell.metrics.arrays import Floats, Ints, Multimap, Sentences, find, sum_by

ORDERS = 4


@dataclass(frozen=True)
class Counts:
    """One order's n-grams, with a row for each n-gram and each sentence that has it, sorted."""

    codes: Ints  # sorted, one an n-gram: (number of its prefix) * (vocabulary size) + last word
    gram: Ints
    sentence: Ints
    count: Ints


def count_ngrams(sentences: Sentences) -> Iterator[Counts]:
    """Count unigrams, then each longer order by adding a word to the order before."""
    sentence, remaining = sentences.layout()
    at = np.arange(len(sentence))
    gram = np.zeros_like(at)
    for extra in range(ORDERS):
        fits = remaining[at] > extra
        at = at[fits]
        extended = gram[fits] * len(sentences.vocabulary) + sentences.words[at + extra]
        codes, gram = np.unique(extended, return_inverse=True)
        rows, count = np.unique(gram * len(sentences.lengths) + sentence[at], return_counts=True)
        yield Counts(codes, rows // len(sentences.lengths), rows % len(sentences.lengths), count)


@dataclass(frozen=True)
class Overlap:
    """One order's n-grams of the predictions, and where their own references have them."""

    # One entry for each distinct n-gram of each prediction.
    prediction: Ints
    count: Ints
    idf: Floats
    # One entry for each reference that has such an n-gram.
    row: Ints  # index into the entries above
    reference: Ints
    reference_count: Ints
    reference_norm: Floats


@dataclass(frozen=True)
class NgramOverlaps:
    """The n-gram overlaps of some predictions with their clips' references."""

    lengths: Ints  # (predictions,)
    clips: Ints  # (predictions,)
    overlaps: list[Overlap]


class _Order:
    """The references' n-grams of one order, found by n-gram and clip."""

    def __init__(self, counts: Counts, clip_of: Ints, clips: int) -> None:
        self.codes = counts.codes
        self.count = counts.count.astype(np.int32)
        self.sentence = counts.sentence.astype(np.int32)
        self.rows = Multimap.of_sorted(
            counts.gram * clips + clip_of[counts.sentence],
            np.arange(len(self.count), dtype=np.int32),
        )
        # The extra last entry is for index -1: an n-gram that no reference has.
        document_frequency = np.bincount(self.rows.keys // clips, minlength=len(self.codes) + 1)
        self.idf = np.log(clips / np.maximum(document_frequency, 1))
        weights = counts.count * self.idf[counts.gram]
        self.norms = np.sqrt(sum_by(counts.sentence, weights**2, len(clip_of)))


class NgramIndex:
    """The tokenized references of some clips, prepared for any number of comparisons."""

    def __init__(self, references: Sequence[Sequence[str]]) -> None:
        sentences = Sentences.of(text.split() for clip in references for text in clip)
        self.sizes = np.array([len(clip) for clip in references])
        self.lengths = sentences.lengths
        self._vocabulary = sentences.vocabulary
        clip_of = np.repeat(np.arange(len(references)), self.sizes)
        self._orders = [_Order(c, clip_of, len(references)) for c in count_ngrams(sentences)]

    def compare(self, predictions: Sequence[str], clips: Ints) -> NgramOverlaps:
        """Compare each tokenized prediction with the references of the clip of that number."""
        sentences = Sentences.of(text.split() for text in predictions)
        words = np.array([self._vocabulary.get(w, -1) for w in sentences.vocabulary], np.int64)
        known = np.zeros(1, np.int64)  # the references' number for each of the predictions' n-grams
        overlaps = []
        for order, counts in zip(self._orders, count_ngrams(sentences), strict=True):
            prefix, last = known[counts.codes // len(words)], words[counts.codes % len(words)]
            codes = np.where(last < 0, -1, prefix * len(self._vocabulary) + last)
            found, places = find(order.codes, codes)
            known = np.full(len(codes), -1)
            known[found] = places
            gram = known[counts.gram]
            row, hits = order.rows.lookup(gram * len(self.sizes) + clips[counts.sentence])
            predicted = counts.sentence, counts.count, order.idf[gram]
            reference = order.sentence[hits]
            overlaps.append(
                Overlap(*predicted, row, reference, order.count[hits], order.norms[reference])
            )
        return NgramOverlaps(sentences.lengths, clips, overlaps)
