"""CIDEr-D (Vedantam et al., 2015)."""

from collections.abc import Mapping, Sequence

import numpy as np

from vidtell.errors import VidtellError
from vidtell.metrics.arrays import Floats, ratio, sum_by
from vidtell.metrics.inputs import refuse_ids, tokenize_predictions, tokenize_references
from vidtell.metrics.ngrams import ORDERS, NgramIndex, NgramOverlaps

SIGMA = 6.0
NEEDS_MORE_CLIPS = "CIDEr needs more than one clip, as it weighs words by how few clips use them"


def cider_d(index: NgramIndex, shared: NgramOverlaps) -> Floats:
    """The score of each prediction."""
    size = len(shared.lengths)
    bigrams = np.maximum(shared.lengths - 1, 0)
    total = np.zeros(size)
    for overlap in shared.overlaps:
        owner = overlap.prediction[overlap.row]
        clipped = np.minimum(overlap.count[overlap.row], overlap.reference_count)
        products = clipped * overlap.reference_count * overlap.idf[overlap.row] ** 2
        gap = bigrams[owner] - np.maximum(index.lengths[overlap.reference] - 1, 0)
        terms = ratio(products, overlap.reference_norm) * np.exp(-(gap**2) / (2 * SIGMA**2))
        norms = np.sqrt(sum_by(overlap.prediction, (overlap.count * overlap.idf) ** 2, size))
        total += ratio(sum_by(owner, terms, size), norms)
    return ratio(10 * total, ORDERS * index.sizes[shared.clips])


class Cider:
    """CIDEr-D against references that are prepared once: a training reward.

    The document frequencies are those of all the clips given here, whichever are scored later.
    """

    def __init__(self, references: Mapping[str, Sequence[str]]) -> None:
        if len(references) == 1:
            raise VidtellError(NEEDS_MORE_CLIPS)
        self._index = NgramIndex(tokenize_references(references))
        self._numbers = {clip: number for number, clip in enumerate(references)}

    def score(self, ids: Sequence[str], captions: Sequence[str]) -> Floats:
        """Score each raw caption against its id's references, as a fraction. Ids may repeat."""
        refuse_ids("clips have no references", sorted(set(ids).difference(self._numbers)))
        clips = np.array([self._numbers[clip] for clip in ids], np.int64)
        return cider_d(self._index, self._index.compare(tokenize_predictions(ids, captions), clips))
