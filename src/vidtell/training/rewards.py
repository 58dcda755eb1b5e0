"""Sentence-level rewards for self-critical training, in each style."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from vidtell.metrics import Cider
from vidtell.options import Style
from vidtell.text.tokenizer import Tokenizer
from vidtell.text.vocabulary import spaced, split_words
from vidtell.training.recipe import Reward
from vidtell.training.word_statistics import References, Sentence, WordStatistics

_EOS = "endofcaption"  # scored as a word; without it, breaking off at "with a" would pay


class Rewards:
    """CIDEr-D for `brief`. For `detailed`, CIDEr-D plus informativeness."""

    def __init__(self, references: References, tokenizer: Tokenizer, settings: Reward) -> None:
        self._tokenizer, self._settings = tokenizer, settings
        self.statistics = WordStatistics(references, tokenizer)
        self._cider = Cider(
            {
                clip: [spaced(" ".join([*split_words(caption), _EOS])) for caption in captions]
                for clip, captions in references.items()
            }
        )

    def __call__(
        self, clips: Sequence[str], styles: Sequence[Style], sentences: Sequence[Sentence]
    ) -> NDArray[np.float64]:
        rewards = self.cider(clips, sentences)
        weight, penalty = self._settings.detail, self._settings.doubt
        for row, (clip, style, sentence) in enumerate(zip(clips, styles, sentences, strict=True)):
            if style == "detailed":
                rewards[row] += weight * self.statistics.informativeness(clip, sentence, penalty)
        return rewards

    def cider(self, clips: Sequence[str], sentences: Sequence[Sentence]) -> NDArray[np.float64]:
        return self._cider.score(clips, [self._text(sentence) for sentence in sentences])

    def _text(self, sentence: Sentence) -> str:
        ended = sentence[-1] == self._tokenizer.eos
        words = [word for word, _ in self._tokenizer.words(sentence[: len(sentence) - ended])]
        return spaced(" ".join(words + [_EOS] * ended))
