from collections import Counter

import torch

from vidtell.generation.sampling import draw
from vidtell.nn.prefixes import share_prefixes
from vidtell.text.vocabulary import END, UNKNOWN
from vidtell.training.objective import word_chances


def test_sentences_come_as_often_as_the_decoder_says(tiny):
    model, channels = tiny(3, words=4, lexicon=True, styles=True)
    model.word_bias.data[UNKNOWN] = -50
    memory = model.prepare(channels, (0, 1, 0))
    counts = [Counter(map(tuple, own)) for own in draw(model, memory, torch.rand(3, 4000, 3))]
    prefixes = share_prefixes([list(own) for own in counts])
    chances = word_chances(model, memory, model(memory, prefixes)[0], prefixes, sample=0)
    seen = torch.tensor([count / 4000 for own in counts for count in own.values()]).double()
    expected = torch.zeros_like(seen).index_add(0, prefixes.token_caption, chances).exp()
    assert len(seen) > 15
    assert (seen - expected).abs().max() < 0.03


def test_the_marker_is_never_drawn_and_nothing_follows_the_end(tiny):
    model, channels = tiny(0)
    model.word_bias.data[UNKNOWN] = 20
    for own in draw(model, model.prepare(channels), torch.rand(3, 50, 6)):
        for sentence in own:
            assert UNKNOWN not in sentence
            assert END not in sentence[:-1]
