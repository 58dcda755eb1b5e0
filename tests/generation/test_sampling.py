from collections import Counter

import torch

from vidtell.generation.beam_search import Constraints
from vidtell.generation.sampling import sample
from vidtell.nn.prefix_tree import build_prefix_tree
from vidtell.text.vocabulary import Vocabulary
from vidtell.training.losses import target_log_probs

END, UNKNOWN = Vocabulary.eos, Vocabulary.unknown
RULES = Constraints.of(Vocabulary([]))


def test_sentences_come_as_often_as_the_decoder_says(tiny):
    model, channels = tiny(3, words=4, lexicon=True, styles=True)
    model.word_bias.data[UNKNOWN] = -50
    memory = model.encode(channels, (0, 1, 0))
    counts = [
        Counter(map(tuple, own)) for own in sample(model, memory, torch.rand(3, 4000, 3), RULES)
    ]
    tree = build_prefix_tree([list(own) for own in counts], END)
    log_probs = target_log_probs(model, memory, model(memory, tree), tree, len(model.word_bias), 0)
    seen = torch.tensor([count / 4000 for own in counts for count in own.values()]).double()
    expected = torch.zeros_like(seen).index_add(0, tree.target_caption, log_probs).exp()
    assert len(seen) > 15
    assert (seen - expected).abs().max() < 0.03


def test_the_marker_is_never_drawn_and_nothing_follows_the_end(tiny):
    model, channels = tiny(0)
    model.word_bias.data[UNKNOWN] = 20
    for own in sample(model, model.encode(channels), torch.rand(3, 50, 6), RULES):
        for sentence in own:
            assert UNKNOWN not in sentence
            assert END not in sentence[:-1]
