from itertools import pairwise, product

import pytest
import torch

from vidtell.architecture import Search
from vidtell.generation.beam_search import Constraints, beam_search
from vidtell.nn.attention import Steps
from vidtell.nn.prefix_tree import build_prefix_tree
from vidtell.text.vocabulary import Vocabulary
from vidtell.training.losses import target_log_probs

END, UNKNOWN = Vocabulary.eos, Vocabulary.unknown


def find(model, channels, settings, repeatable=()):
    tokenizer = Vocabulary([f"w{token}" for token in range(2, len(model.word_bias))])
    tokenizer.repeatable = repeatable
    constraints = Constraints.of(tokenizer, model.word_bias.device)
    count = len(channels["appearance"].mask)
    return beam_search(model, model.encode(channels), count, settings, constraints)


def loops(words, repeatable=()):
    triples = list(zip(words, words[1:], words[2:], strict=False))
    return (
        len(set(triples)) < len(triples)
        or any(a == b and a not in repeatable for a, b in pairwise(words))
        or any(words[i : i + 2] == words[i + 2 : i + 4] for i in range(len(words) - 3))
    )


def only(channels, clip):
    """One clip, without the padding that its batch gave it."""
    return {
        name: Steps(c.vectors[clip][c.mask[clip]][None], c.mask[clip][c.mask[clip]][None])
        for name, c in channels.items()
    }


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("length_penalty", [0, 0.7, 2])
@torch.inference_mode()
def test_a_wide_beam_finds_what_exhaustive_search_finds(tiny, seed, length_penalty):
    model, channels = tiny(seed, words=5, layers=1 + seed % 2, lexicon=seed > 1, styles=seed > 1)
    repeatable = [4] if seed >= 2 else []
    every = [list(words) for n in range(1, 6) for words in product((2, 3, 4), repeat=n)]
    allowed = [words for words in every if not loops(words, repeatable)]
    settings = Search.model_construct(beam=400, length_penalty=length_penalty, max_words=5)
    found = find(model, channels, settings, repeatable)

    tree = build_prefix_tree([[[*words, END] for words in allowed]], END)
    lengths = torch.tensor([len(words) + 1 for words in allowed])
    for clip, caption in enumerate(found):
        memory = model.encode(only(channels, clip))
        output = model(memory, tree)
        log_probs = target_log_probs(model, memory, output, tree, len(model.word_bias), 0)
        totals = log_probs.new_zeros(len(allowed)).index_add(0, tree.target_caption, log_probs)
        assert caption == allowed[(totals / lengths**length_penalty).argmax()]


@pytest.mark.parametrize("fusion", ["tddf", "ta", "mean-pool", "max-3"])
@pytest.mark.parametrize("beam", [1, 3])
def test_a_caption_does_not_depend_on_its_batch(tiny, fusion, beam):
    model, channels = tiny(5, words=12, clips=12, fusion=fusion)
    model.readout.weight.data[:, :6] *= 4  # so that the clip matters more than the last word
    settings = Search(beam=beam, max_words=8)
    together = find(model, channels, settings)
    alone = [find(model, only(channels, c), settings)[0] for c in range(12)]
    assert together == alone
    assert len({tuple(caption) for caption in together}) > 1


@pytest.mark.parametrize("seed", range(5))
def test_a_model_that_loves_the_marker_and_never_stops_gives_neither(tiny, seed):
    model, channels = tiny(seed, words=9)
    model.word_bias.data[[END, UNKNOWN, 2, 3]] = torch.tensor([-30.0, 30, 15, 15]).double()
    for caption in find(model, channels, Search(max_words=14)):
        assert len(caption) == 14
        assert UNKNOWN not in caption
        assert not loops(caption)


def test_a_vocabulary_of_one_word_still_ends(tiny):
    model, channels = tiny(0, words=3)
    assert find(model, channels, Search()) == [[2]] * 3


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
def test_a_gpu_finds_what_the_processor_finds(tiny):
    model, channels = tiny(5, words=400, clips=12, lexicon=True, styles=True)
    expected = find(model, channels, Search())
    on_gpu = {name: Steps(c.vectors.cuda(), c.mask.cuda()) for name, c in channels.items()}
    assert find(model.cuda(), on_gpu, Search()) == expected
