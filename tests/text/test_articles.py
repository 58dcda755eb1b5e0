import pytest

from vidtell.text.articles import mend_articles
from vidtell.text.vocabulary import Vocabulary


def mended(sentence, words):
    vocabulary = Vocabulary(list(dict.fromkeys([*words, *sentence.split()])))
    numbers = mend_articles([vocabulary.find(word) for word in sentence.split()], vocabulary)
    return " ".join(vocabulary.tokens[number] for number in numbers)


def test_the_article_follows_the_sound():
    said = mended("a old man with a umbrella and an graph", ["a", "an"])
    assert said == "an old man with an umbrella and a graph"


@pytest.mark.parametrize("sentence", ["an hour with a uniform", "an suv is on a one-way road"])
def test_spellings_that_mislead_are_left(sentence):
    assert mended(sentence, ["a", "an"]) == sentence


def test_another_language_is_left():
    assert mended("mira a ella", ["a", "an"]) == "mira a ella"
