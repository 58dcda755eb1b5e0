import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from vidtell.backbones.spec import SMOLVLM
from vidtell.backbones.tokenizer_files import tokenizer_file
from vidtell.text.subwords import Subwords


@pytest.fixture(scope="module")
def tokenizer():
    return Subwords(tokenizer_file(SMOLVLM), ["a", "dog", "zucchini", "Minecraft"])


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.lists(st.text("abZé7猫-'", min_size=1, max_size=8), max_size=6))
def test_any_words_come_back(tokenizer, words):
    sentence = " ".join(["A", *words, "dog."])
    *tokens, end = tokenizer.encode(sentence, 200)
    assert end == tokenizer.eos not in tokens
    assert tokenizer.decode(tokens) == sentence
    assert [word for word, _ in tokenizer.words(tokens)] == ["A", *words, "dog"]


def test_a_full_stop_inside_a_caption_does_not_end_it(tokenizer):
    assert tokenizer.decode(tokenizer.encode("Dr. Who at 3.5 m", 30)[:-1]) == "Dr. Who at 3.5 m."


def test_a_caption_cannot_hold_a_special_token(tokenizer):
    (image,) = tokenizer.ids("<image>")
    assert image not in tokenizer.encode("An <image> tag", 30)


def test_any_caption_can_be_said_once_its_unspeakable_words_are_entries(tokenizer):
    sentence = 'Dr. Okafor & a Dog: "猫" (take 2)'
    missing = tokenizer.unspeakable([sentence])
    assert {"Dr.", "Dog:"} <= {*missing} and "a" not in missing
    assert not Subwords(tokenizer_file(SMOLVLM), missing).unspeakable([sentence])


def test_names_cannot_be_spelt_unless_the_captions_had_them(tokenizer):
    def speakable(word):
        return {*tokenizer.banned, *tokenizer.openers}.isdisjoint(tokenizer.ids(f" {word}"))

    assert all(map(speakable, ["dog", "heron", "SUV", "Minecraft"]))
    assert not any(map(speakable, ["Obama", "Elvis", "Trump", "Dog"]))
