from random import Random

import torch

from vidtell.generation.fluency import Fluency, common_trigrams
from vidtell.text.vocabulary import Vocabulary

WORDS = Vocabulary(["a", "the", "bird", "birds", "cat"])


def test_only_seen_trigrams_without_a_repeated_stem_are_faultless():
    random = Random(0)
    texts = [" ".join(random.choices(WORDS.entries, k=random.randint(1, 5))) for _ in range(30)]
    seen = " | ".join(f"<end> <end> {text} <end> " for text in texts)
    fluency = Fluency(common_trigrams([texts], WORDS, 1), WORDS)
    histories = [[0, 0, 0, *WORDS.encode(text, 9)[:-1]][-3:] for text in texts] + [[0, 0, 0]]
    for history, faults in zip(histories, fluency.faults(torch.tensor(histories)), strict=True):
        before = [WORDS.tokens[token] for token in history]
        for word, fault in zip(WORDS.tokens, faults.tolist(), strict=True):
            repeats = word not in ("a", "the", "<end>") and word[:4] in [w[:4] for w in before]
            assert fault == (repeats or f" {' '.join(before[1:])} {word} " not in f" {seen}")


def test_a_trigram_must_come_from_enough_clips():
    trigrams = common_trigrams([["a cat", "a cat"], ["a bird"]], WORDS, 2)
    assert trigrams.tolist() == [[0, 0, WORDS.find("a")]]
