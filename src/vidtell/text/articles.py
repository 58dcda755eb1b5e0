"""English "a" and "an", which a steered search chooses before it knows the next word."""

import re
from collections.abc import Sequence
from itertools import pairwise

from vidtell.text.tokenizer import Tokenizer

_ENGLISH = re.compile(r"is|are|the|with|and|of|\w+ing")  # other languages have an "a" too
# Words that neither matches, such as "hour", "unit" and "suv", keep the decoder's choice.
_SOUNDS = {
    "an": re.compile(r"(?!one|once|eu)[aeio]\w\w|umb|und|unk|up|ug"),
    "a": re.compile(r"[b-df-gj-np-tv-z](?=.*[aeiouy])\w{3}"),
}


def mend_articles(tokens: Sequence[int], tokenizer: Tokenizer) -> list[int]:
    articles = {t: sound for word, sound in _SOUNDS.items() if (t := tokenizer.find(word))}
    mended = list(tokens)
    if len(articles) == 2 and any(_ENGLISH.fullmatch(tokenizer.tokens[t]) for t in tokens):
        for position, (token, following) in enumerate(pairwise(tokens)):
            for article, sound in articles.items():
                if token in articles and sound.match(tokenizer.tokens[following]):
                    mended[position] = article
    return mended
