"""BLEU-1 to BLEU-4 (Papineni et al., 2002), with the COCO scorer's guards against 0 / 0."""

import numpy as np

from vidtell.metrics.arrays import Floats, expand, starts_of, sum_by
from vidtell.metrics.ngrams import ORDERS, NgramIndex, NgramOverlaps

_TINY, _SMALL = 1e-15, 1e-9


def bleu_statistics(index: NgramIndex, shared: NgramOverlaps) -> Floats:
    """A row for each prediction: matched n-grams and all n-grams by order, then a reference length.

    The length is that nearest to the prediction's, and the shorter on a tie.
    """
    matched = []
    for overlap in shared.overlaps:
        most = np.zeros(len(overlap.count), overlap.reference_count.dtype)
        np.maximum.at(most, overlap.row, overlap.reference_count)
        clipped = np.minimum(overlap.count, most)
        matched.append(sum_by(overlap.prediction, clipped, len(shared.lengths)))
    totals = np.maximum(shared.lengths[:, None] - np.arange(ORDERS), 0)

    sizes = index.sizes[shared.clips]
    owner, reference = expand(starts_of(index.sizes)[shared.clips], sizes)
    lengths = index.lengths[reference]
    nearest_first = np.lexsort((lengths, abs(lengths - shared.lengths[owner]), owner))
    return np.column_stack([*matched, totals, lengths[nearest_first[starts_of(sizes)]]])


def bleu(statistics: Floats, order: int) -> Floats:
    """The score for each row of statistics: one clip's, or the sum of a corpus's."""
    matched, totals = statistics[:, :order], statistics[:, ORDERS : ORDERS + order]
    precision: Floats = ((matched + _TINY) / (totals + _SMALL)).prod(axis=1) ** (1 / order)
    relative_length = (totals[:, 0] + _TINY) / (statistics[:, -1] + _SMALL)
    return precision * np.exp(1 - 1 / np.minimum(relative_length, 1))
