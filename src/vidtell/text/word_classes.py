"""A rough class for each English word, from a closed list and the vocabulary's own -ing forms."""

from collections.abc import Iterable
from typing import Literal

import snowballstemmer

from vidtell.text.tokenizer import Tokenizer
from vidtell.text.vocabulary import split_words

WordClass = Literal["function", "noun", "verb"]
"""Whatever is neither a function word nor a verb counts as a noun."""

_FUNCTION = """a about above across after against along also am an and another any are around as at
be been before behind being below beside between both but by can could did down during each for
from had has have he her hers here him his how i if in inside into is it its itself himself herself
near next no not of off on onto or other our out outside over own she so some than that the their
them then there these they this those through to together too toward towards under up upon very
was we were what when where which while who will with within without would you your"""
_NOUNS_IN_ING = """anything building ceiling clothing during evening everything icing king living
morning nothing pudding ring seasoning something spring string swing thing wedding wing"""


def word_classes(tokenizer: Tokenizer) -> list[WordClass]:
    """The class of each token. A word is a verb if its -ing form is commoner, so has a lower id."""
    function, nouns = set(_FUNCTION.split()), set(_NOUNS_IN_ING.split())

    def classify(token: int, word: str) -> WordClass:
        if token == tokenizer.eos or not word or word in function:
            return "function"
        if word in nouns:
            return "noun"
        stems = {word.removesuffix(ending) for ending in ("s", "es", "ed", "e")} - {""}
        forms = {form for stem in stems for form in (f"{stem}ing", f"{stem}{stem[-1]}ing")} - nouns
        verb = word.endswith("ing") or any((tokenizer.find(f) or token) < token for f in forms)
        return "verb" if verb else "noun"

    return [classify(token, word.lower()) for token, word in enumerate(tokenizer.tokens)]


def content_tokens(tokenizer: Tokenizer) -> list[int]:
    """The tokens that are words, but not function words."""
    function, special = set(_FUNCTION.split()), {tokenizer.bos, tokenizer.eos, *tokenizer.banned}
    words = enumerate(tokenizer.tokens)
    return [
        token
        for token, word in words
        if word and token not in special and word.lower() not in function
    ]


def content_stems(sentence: str) -> set[str]:
    """The stems of its words, function words aside."""
    words = set(split_words(sentence.lower())).difference(_FUNCTION.split())
    return set(stems(words))


def stems(words: Iterable[str]) -> list[str]:
    return list(snowballstemmer.stemmer("english").stemWords(words))
