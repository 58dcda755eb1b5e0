"""How often each content word occurs in a clip's captions, and in how many clips."""

from collections import Counter
from collections.abc import Mapping, Sequence
from math import log, sqrt

from vidtell.text.tokenizer import Tokenizer
from vidtell.text.word_classes import content_tokens

Sentence = Sequence[int]
References = Mapping[str, Sequence[str]]
"""Each clip's captions."""


class WordStatistics:
    def __init__(self, references: References, tokenizer: Tokenizer) -> None:
        self._content = set(content_tokens(tokenizer))
        self._sizes = {clip: len(captions) for clip, captions in references.items()}
        self._counts = {
            clip: Counter(
                token
                for caption in captions
                for token in self._content.intersection(tokenizer.encode(caption, len(caption)))
            )
            for clip, captions in references.items()
        }
        clip_counts = Counter(token for counts in self._counts.values() for token in counts)
        self.idf = [
            log((len(references) + 1) / max(clip_counts[token], 1)) * (token in self._content)
            for token in range(len(tokenizer))
        ]

    def tf(self, clip: str) -> dict[int, float]:
        """For each of a clip's words, the square root of the share of its captions that use it."""
        return {token: sqrt(n / self._sizes[clip]) for token, n in self._counts[clip].items()}

    def tf_idf(self, clip: str) -> dict[int, float]:
        return {token: self.idf[token] * tf for token, tf in self.tf(clip).items()}

    def informativeness(
        self, clip: str, sentence: Sentence, penalty: float, leave_out: bool = False
    ) -> float:
        """The sum of the TF-IDF of the sentence's words, less `penalty` times IDF if unsupported.

        Set `leave_out` when the sentence is one of the clip's captions, and cannot support itself.
        """
        counts, size = self._counts[clip], self._sizes[clip]
        support = {
            token: counts[token] - leave_out for token in self._content.intersection(sentence)
        }
        return sum(
            self.idf[t] * (sqrt(n / size) if n > 0 else -penalty) for t, n in support.items()
        )
