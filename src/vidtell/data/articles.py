"""English "a" and "an", which a steered search chooses before it knows the next word."""

import re
from collections.abc import Sequence
from itertools import pairwise

from vidtell.data.vocabulary import UNKNOWN, Vocabulary

_COMMON = 100  # "a" and "an" are among the first this many words only in English
# Words that neither matches, such as "hour", "unit" and "suv", keep the decoder's choice.
_SOUNDS = {
    "an": re.compile(r"(?!one|once|eu)[aeio]\w\w|umb|und|unk|up|ug"),
    "a": re.compile(r"[b-df-gj-np-tv-z](?=.*[aeiouy])\w{3}"),
}


def mend_articles(sentence: Sequence[int], vocabulary: Vocabulary) -> list[int]:
    articles = {vocabulary.number(article): sound for article, sound in _SOUNDS.items()}
    mended = list(sentence)
    if all(UNKNOWN < number < _COMMON for number in articles):
        for place, (word, following) in enumerate(pairwise(sentence)):
            for article, sound in articles.items():
                if word in articles and sound.match(vocabulary.words[following]):
                    mended[place] = article
    return mended
