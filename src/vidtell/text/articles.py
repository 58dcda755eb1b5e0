"""English "a" and "an", which a steered search chooses before it knows the next word."""

import re
from collections.abc import Sequence
from itertools import pairwise

from vidtell.text.vocabulary import UNKNOWN, Vocabulary

_ENGLISH = re.compile(r"is|are|the|with|and|of|\w+ing")  # other languages have an "a" too
# Words that neither matches, such as "hour", "unit" and "suv", keep the decoder's choice.
_SOUNDS = {
    "an": re.compile(r"(?!one|once|eu)[aeio]\w\w|umb|und|unk|up|ug"),
    "a": re.compile(r"[b-df-gj-np-tv-z](?=.*[aeiouy])\w{3}"),
}


def mend_articles(sentence: Sequence[int], vocabulary: Vocabulary) -> list[int]:
    articles = {vocabulary.number(article): sound for article, sound in _SOUNDS.items()}
    mended = list(sentence)
    english = any(_ENGLISH.fullmatch(vocabulary.words[word]) for word in sentence)
    if english and UNKNOWN not in articles:
        for place, (word, following) in enumerate(pairwise(sentence)):
            for article, sound in articles.items():
                if word in articles and sound.match(vocabulary.words[following]):
                    mended[place] = article
    return mended
