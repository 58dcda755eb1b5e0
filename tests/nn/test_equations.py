"""The decoder, with all its short cuts, against the paper's equations written out one by one."""

import pytest
import torch

from vidtell.nn.prefix_tree import build_prefix_tree
from vidtell.nn.registry import BUILT_IN
from vidtell.text.vocabulary import Vocabulary
from vidtell.training.losses import regularisers, target_log_probs, total_loss
from vidtell.training.recipe import Loss, Recipe

END = Vocabulary.eos
CAPTIONS = [
    [[2, 3, 4, END], [2, 3, 5, 6, END], [2, 3, 4, END], [3, END]],
    [[2, 3, 4, END]],
    [[6, 6, 2, 1, 5], [6, 2, END]],
]
PAPER = Recipe(loss=Loss(coverage=1, entropy=1, entropy_from=0, balance=0))


def lstm(summed, cell):
    i, f, o, g = summed.chunk(4)
    cell = cell * f.sigmoid() + i.sigmoid() * g.tanh()  # Eq. 1, 2, 4, 5
    return o.sigmoid() * cell.tanh(), cell  # Eq. 3, 6


def fuse(model, attended, h, bias):
    """Layers 2 to 4. Returns the fused vector, and the selection if there is one."""
    name, unit = model.architecture.fusion, model.fusion
    if name in ("ta", "mean-pool"):
        return torch.cat([h[:0], *attended]), None
    paths = [layer(v).tanh() for layer, v in zip(unit.channels, attended, strict=True)]
    if name in ("tddf", "con", "sum-3", "max-3"):
        paths.append(unit.correlation(torch.cat(paths)).tanh())
    if name == "tddf":
        s = (unit.gates(h) + bias)[:3].softmax(0)  # Eq. 12
        c = (unit.gates(h) + bias)[3:].sigmoid()  # Eq. 13
        return sum(s[p] * c[p] * paths[p] for p in range(3)), s  # Eq. 14, 15
    if name.startswith("sum"):
        return sum(paths), None
    if name.startswith("max"):
        return torch.stack(paths).max(0).values, None
    return paths[-1], None


def literal(model, videos, caption, style):
    """Eq. 17 for one caption of one unpadded clip, and its words' log-probabilities."""
    shape = model.architecture
    clip_means = [v.mean(0) for v in videos]
    means = torch.cat(clip_means)
    biases = (
        model.styles[style].split([4 * shape.hidden, shape.attention, 6])
        if shape.styles
        else [0] * 3
    )
    state = list(model.initial(means).tanh().chunk(2 * shape.layers))
    if shape.fusion == "ta":
        n = max(map(len, videos))
        videos = [torch.stack([torch.cat([v[i * len(v) // n] for v in videos]) for i in range(n)])]
    if shape.fusion == "mean-pool":
        videos = []
    coverage, loss, log_probs, previous = [0] * len(videos), 0, [], END
    for word in caption:
        h, attended, look = state[-2], [], model.attention
        for k, video in enumerate(videos):
            scores = [
                look.score((look.query(h) + biases[1] + look.keys[k](v)).tanh()) for v in video
            ]  # Eq. 10
            a = torch.cat(scores).softmax(0)
            attended.append(sum(a[i] * video[i] for i in range(len(video))))
            coverage[k] = coverage[k] + a
        phi, s = fuse(model, attended, h, biases[2])
        e = model.embedding.weight[previous] * shape.embedding**0.5
        summed = model.from_word(e) + model.recurrent[0](state[0]) + biases[0]
        state[0:2] = lstm(summed + (model.from_video(phi) if videos else 0), state[1])
        if shape.layers == 2:
            state[2:4] = lstm(model.from_below(state[0]) + model.recurrent[1](state[2]), state[3])
        u = (model.embedding if shape.tie_words else model.vocabulary).weight
        y = u @ model.readout(torch.cat([state[-2], phi, e])).tanh() + model.word_bias
        if shape.lexicon:  # the fixture gives words to the motion channel alone
            trust = model.lexicon.match_weight(state[-2]).exp().log1p() * (s[1] + s[2])
            y = y + trust * (model.lexicon.codes @ clip_means[1]) / 400
        log_probs.append(y.softmax(0)[word].log())  # Eq. 7
        loss = loss - log_probs[-1] - (0 if s is None else (s * s.log()).sum())  # Eq. 16
        previous = word
    return loss + sum(((1 - a) ** 2).sum() for a in coverage), log_probs  # Eq. 17, 18


@pytest.mark.parametrize("fusion", BUILT_IN)
@pytest.mark.parametrize(
    "shape",
    [
        {"layers": 1, "tie_words": False},
        {"layers": 2, "tie_words": False},
        {"layers": 1, "tie_words": True},
    ],
)
def test_outputs_and_gradients_follow_the_paper(tiny, fusion, shape):
    agree(*tiny(1, fusion=fusion, **shape))


def test_the_lexicon_and_the_styles_add_what_the_manual_says(tiny):
    agree(*tiny(1, lexicon=True, styles=True))


def agree(model, channels, styles=(1, 0, 1)):
    tree = build_prefix_tree(CAPTIONS, END)
    memory = model.encode(channels, styles)
    output = model(memory, tree)
    log_probs = target_log_probs(model, memory, output, tree, len(model.word_bias), 0)
    terms = {"likelihood": -log_probs.sum(), **regularisers(memory, output, tree)}
    loss = total_loss(terms, PAPER, progress=0) / 7

    each = [
        literal(
            model, [c.vectors[clip][c.mask[clip]] for c in channels.values()], caption, styles[clip]
        )
        for clip, own in enumerate(CAPTIONS)
        for caption in own
    ]
    expected = sum(one for one, _ in each) / len(each)
    torch.testing.assert_close(log_probs, torch.stack([p for _, words in each for p in words]))
    torch.testing.assert_close(loss, expected)
    parameters = list(model.parameters())  # none may be unused
    torch.testing.assert_close(
        torch.autograd.grad(loss, parameters), torch.autograd.grad(expected, parameters)
    )


def test_captions_that_begin_alike_share_nodes_within_a_clip_only():
    assert build_prefix_tree(CAPTIONS, END).levels == [3, 4, 4, 4, 2]


def test_the_sampled_softmax_estimates_the_exact_normaliser(tiny):
    model, channels = tiny(0, words=60, lexicon=True)
    tree = build_prefix_tree(CAPTIONS, END)
    memory = model.encode(channels)
    output = model(memory, tree)
    exact = target_log_probs(model, memory, output, tree, len(model.word_bias), 0)
    draws = torch.stack(
        [
            target_log_probs(model, memory, output, tree, len(model.word_bias), 15)
            for _ in range(400)
        ]
    )
    assert draws.std(0).min() > 0
    assert ((exact - draws).exp().mean(0) - 1).abs().max() < 0.06
