"""A rough class for each English word, from a closed list and the vocabulary's own -ing forms."""

from typing import Literal

from vidtell.text.vocabulary import END, UNKNOWN, Vocabulary

WordClass = Literal["thing", "action", "function"]
"""Things are nouns and whatever else is neither a verb nor a function word."""

_FUNCTION = """a about above across after against along also am an and another any are around as at
be been before behind being below beside between both but by can could did down during each for
from had has have he her hers here him his how i if in inside into is it its itself himself herself
near next no not of off on onto or other our out outside over own she so some than that the their
them then there these they this those through to together too toward towards under up upon very
was we were what when where which while who will with within without would you your"""
_NOUNS_IN_ING = """anything building ceiling clothing during evening everything icing king living
morning nothing pudding ring seasoning something spring string swing thing wedding wing"""


def word_classes(vocabulary: Vocabulary) -> list[WordClass]:
    """The class of each word number. A word is an action if its -ing form is the commoner."""
    function, nouns = set(_FUNCTION.split()), set(_NOUNS_IN_ING.split())

    def classify(number: int, word: str) -> WordClass:
        if number == END or word in function:
            return "function"
        if word in nouns:
            return "thing"
        stems = {word.removesuffix(ending) for ending in ("s", "es", "ed", "e")} - {""}
        forms = {form for stem in stems for form in (f"{stem}ing", f"{stem}{stem[-1]}ing")} - nouns
        verb = word.endswith("ing") or any(UNKNOWN < vocabulary.number(f) < number for f in forms)
        return "action" if verb else "thing"

    return [classify(number, word.lower()) for number, word in enumerate(vocabulary.words)]


def content_words(vocabulary: Vocabulary) -> list[int]:
    """The numbers of the words that something could look like."""
    function = set(_FUNCTION.split())
    words = enumerate(vocabulary.words)
    return [number for number, word in words if number > UNKNOWN and word.lower() not in function]
