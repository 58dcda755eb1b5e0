import pytest
import torch

from vidtell.nn.dense import Dense


@pytest.mark.parametrize("rows", [1, 8, 100])
def test_it_is_a_linear_layer_even_after_its_weights_change(rows):
    torch.manual_seed(rows)
    layer, inputs = Dense(37, 50), torch.randn(rows, 74)[:, ::2]
    for _ in range(2):
        with torch.inference_mode():
            quick = layer(inputs)
        torch.testing.assert_close(quick, inputs @ layer.weight.T + layer.bias)
        with torch.no_grad():
            layer.weight.lerp_(torch.randn(50, 37), 0.5)
