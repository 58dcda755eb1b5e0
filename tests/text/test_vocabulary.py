import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from vidtell.text.vocabulary import Vocabulary, common_words, split_words
from vidtell.text.word_classes import word_classes


@pytest.mark.parametrize(
    "sentence",
    [
        "A man's t-shirt weighs 3.5 kg.",
        "Ein Mädchen läuft über die Straße.",
        "Мужчина играет на гитаре.",
        "Ο σκύλος τρέχει.",
        "一个男人在弹吉他",
        "男性がギターを弾いている",
        "एक आदमी गिटार बजा रहा है",
        "رجل يعزف على الجيتار",
        "ผู้ชายเล่นกีตาร์",
        "남자가 기타를 친다",
    ],
)
def test_a_sentence_in_any_script_comes_back_as_it_was(sentence):
    vocabulary = Vocabulary(common_words([[sentence]], min_clips=1)[0])
    *numbers, end = vocabulary.encode(sentence, 30)
    assert end == vocabulary.eos
    assert vocabulary.decode(numbers) == sentence


def test_words_keep_their_usual_case_and_one_clip_cannot_add_a_word():
    clips = [["A BMW drives", "the bmw", "a kichen", "a kichen"], ["The BMW stops", "A car"]]
    vocabulary = Vocabulary(common_words(clips, min_clips=2)[0])
    assert vocabulary.entries == ("a", "BMW", "the")
    assert vocabulary.encode("A bmw kichen", 30) == [2, 3, vocabulary.unknown, vocabulary.eos]
    assert vocabulary.encode("a bmw the", 2) == [2, 3]


@settings(derandomize=True, max_examples=200)
@given(st.text())
def test_no_text_gives_a_marker_a_space_or_a_control_character(text):
    vocabulary = Vocabulary(common_words([[text, "<end> <unknown>"]], min_clips=1)[0])
    assert all(vocabulary.find(word) > vocabulary.unknown for word in split_words(f"{text} <end>"))
    assert not any(c.isspace() or c < " " for word in vocabulary.entries for c in word)


def test_word_classes():
    captions = ["a man is cutting something", "man is riding cutting riding", "cuts rides onions"]
    vocabulary = Vocabulary(common_words([captions], min_clips=1)[0])
    classes = dict(zip(vocabulary.tokens, word_classes(vocabulary), strict=True))
    assert {w for w in classes if classes[w] == "verb"} == {"cutting", "riding", "cuts", "rides"}
    assert {w for w in classes if classes[w] == "function"} == {"<end>", "a", "is"}
