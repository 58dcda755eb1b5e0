import pytest
import torch
from torch import nn

from vidtell.backbones.int8 import Int8Linear, quantise

pytestmark = pytest.mark.skipif(
    torch.backends.cpu.get_cpu_capability() not in ("AVX2", "AVX512"), reason="needs x86"
)


@pytest.mark.parametrize("seed", range(6))
@torch.inference_mode()
def test_each_row_is_close_to_float_whatever_the_scale_of_its_neighbours(seed):
    torch.manual_seed(seed)
    linear = nn.Linear(*torch.randint(32, 200, (2,)).tolist(), bias=seed % 2 == 0)
    rows = torch.randn(2, 5, linear.in_features) * torch.logspace(-3, 3, 5)[:, None]
    layer, wanted = Int8Linear(linear), linear(rows)
    assert ((layer(rows) - wanted).norm(dim=-1) / wanted.norm(dim=-1)).max() < 0.03
    torch.testing.assert_close(layer(rows[1, 2]), layer(rows)[1, 2])


@torch.inference_mode()
def test_the_largest_products_do_not_saturate_and_a_zero_row_gives_the_bias():
    linear = nn.Linear(512, 4)
    linear.weight.fill_(1)
    rows = torch.tensor([[1.0], [-1.0], [0.0]]).expand(3, 512)
    torch.testing.assert_close(Int8Linear(linear)(rows), linear(rows))


def test_nested_layers_are_replaced():
    model = nn.Sequential(nn.Linear(4, 4), nn.Sequential(nn.ReLU(), nn.Linear(4, 2)))
    quantise(model)
    assert type(model[0]) is type(model[1][1]) is Int8Linear
