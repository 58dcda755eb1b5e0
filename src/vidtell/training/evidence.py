"""What a clip's captions, taken together, say is in it, and how far each word sets it apart."""

from collections import Counter
from collections.abc import Mapping, Sequence
from math import log, sqrt

from vidtell.text.vocabulary import Vocabulary
from vidtell.text.word_classes import content_words

Sentence = Sequence[int]


class Evidence:
    def __init__(self, references: Mapping[str, Sequence[str]], vocabulary: Vocabulary) -> None:
        self._content = set(content_words(vocabulary))
        self._sizes = {clip: len(captions) for clip, captions in references.items()}
        self._uses = {
            clip: Counter(
                word
                for caption in captions
                for word in self._content.intersection(vocabulary.encode(caption, len(caption)))
            )
            for clip, captions in references.items()
        }
        spread = Counter(word for uses in self._uses.values() for word in uses)
        clips = len(references) + 1
        self.rarity = [
            log(clips / max(spread[word], 1)) * (word in self._content)
            for word in range(len(vocabulary))
        ]
        """In nats, how far a word narrows down the clips."""

    def roots(self, clip: str) -> dict[int, float]:
        """For each of a clip's words, the root of the share of its captions that have it."""
        return {word: sqrt(uses / self._sizes[clip]) for word, uses in self._uses[clip].items()}

    def bag(self, clip: str) -> dict[int, float]:
        """The weight of each of a clip's words: more if it is rare, and if its captions agree."""
        return {word: self.rarity[word] * root for word, root in self.roots(clip).items()}

    def detail(self, clip: str, sentence: Sentence, doubt: float, own: bool = False) -> float:
        """How well a sentence tells the clip from the others, by words that its captions bear out.

        Any other word costs `doubt` times what it would have earned at best. One of the clip's
        `own` captions cannot bear itself out.
        """
        uses, size = self._uses[clip], self._sizes[clip]
        return sum(
            self.rarity[word] * (sqrt((uses[word] - own) / size) if uses[word] > own else -doubt)
            for word in self._content.intersection(sentence)
        )
