"""How good a sentence is for a clip, in each style."""

from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from vidtell.metrics import Cider
from vidtell.options import Style
from vidtell.text.vocabulary import END, Vocabulary, spaced, split_words
from vidtell.training.evidence import Evidence, Sentence
from vidtell.training.recipe import Reward

_STOP = "endofcaption"  # scored as a word; without it, breaking off at "with a" would pay


class Rewards:
    """CIDEr-D for `brief`. For `detailed`, that and what tells the clip from the others."""

    def __init__(
        self,
        references: Mapping[str, Sequence[str]],
        vocabulary: Vocabulary,
        evidence: Evidence,
        settings: Reward,
    ) -> None:
        self._words = [spaced(word) for word in vocabulary.words]
        self._words[END] = _STOP
        self._evidence, self._settings = evidence, settings
        self._cider = Cider(
            {
                clip: [spaced(" ".join([*split_words(caption), _STOP])) for caption in captions]
                for clip, captions in references.items()
            }
        )

    def __call__(
        self, clips: Sequence[str], styles: Sequence[Style], sentences: Sequence[Sentence]
    ) -> NDArray[np.float64]:
        rewards = self.cider(clips, sentences)
        weight, doubt = self._settings.detail, self._settings.doubt
        for row, (clip, style, sentence) in enumerate(zip(clips, styles, sentences, strict=True)):
            if style == "detailed":
                rewards[row] += weight * self._evidence.detail(clip, sentence, doubt)
        return rewards

    def cider(self, clips: Sequence[str], sentences: Sequence[Sentence]) -> NDArray[np.float64]:
        texts = [" ".join(self._words[number] for number in sentence) for sentence in sentences]
        return self._cider.score(clips, texts)
