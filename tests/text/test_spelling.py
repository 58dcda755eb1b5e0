from vidtell.text.spelling import misspelt
from vidtell.text.vocabulary import common_words

USUAL = [["a man is cutting a red onion in the kitchen with a bear"]] * 30


def slips(*captions, usual=USUAL):
    return misspelt(*common_words([*usual, *([caption] for caption in captions)], 1))


def test_slips_of_common_words_are_found_even_when_they_recur():
    found = slips("a man is cuting an oinon", *["a man is in the kichen"] * 9)
    assert sorted(found) == ["cuting", "kichen", "oinon"]


def test_real_words_names_and_a_trades_terms_are_spared():
    assert slips("a beer for Redd", "a man is deglazing a tteokbokki in the kitchen") == []


def test_another_language_is_left_alone():
    spanish = [["una mujer corta cebolla junto al horno caliente"]] * 30
    assert slips("una mujer corta una horna", "dos mujeres cortan", usual=spanish) == []
