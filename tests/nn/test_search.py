from itertools import pairwise, product

import pytest
import torch
from torch.utils._pytree import tree_leaves, tree_map_only

from vidtell.architecture import Search
from vidtell.generation import beam_search as search
from vidtell.generation.beam_search import advance, beam_search
from vidtell.generation.steering import Steering
from vidtell.nn.attention import Steps
from vidtell.nn.prefixes import share_prefixes
from vidtell.text.vocabulary import END, UNKNOWN
from vidtell.training.objective import word_chances


def loops(words, may_double):
    triples = list(zip(words, words[1:], words[2:], strict=False))
    return (
        len(set(triples)) < len(triples)
        or any(a == b and not may_double[a] for a, b in pairwise(words))
        or any(words[i : i + 2] == words[i + 2 : i + 4] for i in range(len(words) - 3))
    )


def only(channels, clip):
    """One clip, without the padding that its batch gave it."""
    return [
        Steps(c.vectors[clip][c.mask[clip]][None], c.mask[clip][c.mask[clip]][None])
        for c in channels
    ]


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("length_penalty", [0, 0.7, 2])
@torch.inference_mode()
def test_a_wide_beam_finds_what_exhaustive_search_finds(tiny, seed, length_penalty):
    model, channels = tiny(seed, words=5, layers=1 + seed % 2, lexicon=seed > 1, styles=seed > 1)
    may_double = torch.tensor([False, False, False, False, seed >= 2])
    every = [list(words) for n in range(1, 6) for words in product((2, 3, 4), repeat=n)]
    allowed = [words for words in every if not loops(words, may_double)]
    settings = Search.model_construct(beam=400, length_penalty=length_penalty, max_words=5)
    found = beam_search(model, model.prepare(channels), settings, may_double)

    prefixes = share_prefixes([[[*words, END] for words in allowed]])
    lengths = torch.tensor([len(words) + 1 for words in allowed])
    for clip, caption in enumerate(found):
        memory = model.prepare(only(channels, clip))
        readout, _ = model(memory, prefixes)
        chances = word_chances(model, memory, readout, prefixes, sample=0)
        totals = chances.new_zeros(len(allowed)).index_add(0, prefixes.token_caption, chances)
        assert caption == allowed[(totals / lengths**length_penalty).argmax()]


@pytest.mark.parametrize("fusion", ["tddf", "ta", "mean-pool", "max-3"])
@pytest.mark.parametrize("beam", [1, 3])
def test_a_caption_does_not_depend_on_its_batch(tiny, fusion, beam):
    model, channels = tiny(5, words=12, clips=12, fusion=fusion)
    model.readout.weight.data[:, :6] *= 4  # so that the clip matters more than the last word
    settings, doubles = Search(beam=beam, max_words=8), torch.zeros(12, dtype=torch.bool)
    together = beam_search(model, model.prepare(channels), settings, doubles)
    alone = [
        beam_search(model, model.prepare(only(channels, c)), settings, doubles)[0]
        for c in range(12)
    ]
    assert together == alone
    assert len({tuple(caption) for caption in together}) > 1


@pytest.mark.parametrize("seed", range(5))
def test_a_model_that_loves_the_marker_and_never_stops_gives_neither(tiny, seed):
    model, channels = tiny(seed, words=9)
    model.word_bias.data[[END, UNKNOWN, 2, 3]] = torch.tensor([-30.0, 30, 15, 15]).double()
    doubles = torch.zeros(9, dtype=torch.bool)
    for caption in beam_search(model, model.prepare(channels), Search(max_words=14), doubles):
        assert len(caption) == 14
        assert UNKNOWN not in caption
        assert not loops(caption, doubles)


def test_a_vocabulary_of_one_word_still_ends(tiny):
    model, channels = tiny(0, words=3)
    doubles = torch.zeros(3, dtype=torch.bool)
    assert beam_search(model, model.prepare(channels), Search(), doubles) == [[2]] * 3


@pytest.mark.parametrize("words", [383, 384, 700])
def test_the_top_by_blocks_is_the_top(words):
    torch.manual_seed(words)
    chances = torch.randn(200, words)
    chances[:50, :64] += 3  # all in one block
    assert all(map(torch.equal, search._top(chances, 5), chances.topk(5)))


def steering_of(model, steered):
    codes = model.lexicon.codes
    return (
        Steering(torch.rand(3, len(codes)).double(), codes, codes[:, 0].long() % 3)
        if steered
        else None
    )


@pytest.mark.parametrize("steered", [False, True])
@torch.inference_mode()
def test_a_step_reads_no_value_and_keeps_its_shapes(tiny, monkeypatch, steered):
    """What a CUDA graph needs. Tensors on the meta device have no values to read."""
    model, channels = tiny(0, words=400, lexicon=True, styles=True)
    calls = []
    monkeypatch.setattr(search, "advance", lambda *given: calls.append(given) or advance(*given))
    doubles, steering = torch.zeros(400, dtype=torch.bool), steering_of(model, steered)
    beam_search(model, model.prepare(channels), Search(), doubles, steering)
    given = tree_map_only(torch.Tensor, lambda tensor: tensor.to("meta"), calls[1][2:])
    after = advance(model.to("meta"), Search(), *given)
    assert [t.shape for t in tree_leaves(after)] == [t.shape for t in tree_leaves(given[-1])]


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
def test_cuda_graphs_find_what_the_processor_finds(tiny):
    model, channels = tiny(5, words=400, clips=12, lexicon=True, styles=True)
    doubles = torch.zeros(400, dtype=torch.bool)
    styles = [(0,), (1,)]  # the second replays the first's graph
    expected = [beam_search(model, model.prepare(channels, s), Search(), doubles) for s in styles]
    model, channels = model.cuda(), tree_map_only(torch.Tensor, torch.Tensor.cuda, channels)
    for style, captions in zip(styles, expected, strict=True):
        memory = model.prepare(channels, style)
        assert beam_search(model, memory, Search(), doubles.cuda()) == captions
