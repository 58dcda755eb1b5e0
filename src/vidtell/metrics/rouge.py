"""ROUGE-L (Lin, 2004)."""

from collections.abc import Iterable

BETA = 1.2


def rouge_l(prediction: str, references: Iterable[str]) -> float:
    """The score of a tokenized prediction. Precision and recall may use different references."""
    words = prediction.split(" ")
    masks: dict[str, int] = {}
    for place, word in enumerate(words):
        masks[word] = masks.get(word, 0) | 1 << place
    ones = (1 << len(words)) - 1
    longest, recall = 0, 0.0
    for reference in set(references):
        others = reference.split(" ")
        # Bit-parallel longest common subsequence: a 0 bit marks each increase in its length.
        row = ones
        for bits in filter(None, map(masks.get, others)):
            hits = row & bits
            row = (row + hits) | (row - hits)
        common = len(words) - (row & ones).bit_count()
        longest, recall = max(longest, common), max(recall, common / len(others))
    precision = longest / len(words)
    return (1 + BETA**2) * precision * recall / (recall + BETA**2 * precision) if longest else 0.0
