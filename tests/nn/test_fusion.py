import runpy
from pathlib import Path

import pytest
import torch

from vidtell.nn import DynamicFusion


@pytest.mark.parametrize("widths", [(5,), (5, 3), (2, 9, 4, 6)])
def test_any_channels_and_any_leading_dimensions(widths):
    torch.manual_seed(0)
    unit = DynamicFusion(widths, state_width=7, width=8)
    channels, state = [torch.randn(2, 3, width) for width in widths], torch.randn(2, 3, 7)
    fused = unit(channels, state)
    paths = [layer(c).tanh() for layer, c in zip(unit.channels, channels, strict=True)]
    paths.append(unit.correlation(torch.cat(paths, -1)).tanh())
    weights = fused.selection * fused.relevance
    torch.testing.assert_close(
        fused.output, sum(weights[..., [p]] * v for p, v in enumerate(paths))
    )
    torch.testing.assert_close(fused.selection.sum(-1), torch.ones(2, 3))
    assert torch.equal(unit([-c for c in channels], state).selection, fused.selection)


def test_the_transformer_example_learns_a_word_from_each_of_three_channels():
    torch.manual_seed(0)
    example = runpy.run_path(str(Path(__file__).parents[2] / "examples/transformer_decoder.py"))
    model = example["FusionTransformer"]((6, 10, 8), words=5, width=32)
    codes = [torch.randn(5, width) for width in (6, 10, 8)]

    def batch():
        words = torch.randint(1, 5, (48, 3))
        channels = [code[words[:, i], None].repeat(1, i + 2, 1) for i, code in enumerate(codes)]
        return torch.nn.functional.pad(words[:, :-1], (1, 0)), channels, words

    optimiser = torch.optim.Adam(model.parameters(), 1e-2)
    for _ in range(100):
        given, channels, words = batch()
        optimiser.zero_grad()
        torch.nn.functional.cross_entropy(model(given, channels)[0].mT, words).backward()
        optimiser.step()
    given, channels, words = batch()
    logits, selection = model.eval()(given, channels)
    assert (logits.argmax(-1) == words).float().mean() > 0.95
    assert selection.shape == (48, 3, 4)
