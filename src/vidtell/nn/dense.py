"""Linear layers that are quick for the few rows of a search.

A matrix product first lays out its weights for the processor, which for eight rows takes twice as
long as the arithmetic. oneDNN can do that once.
"""

import torch
from torch import Tensor, nn
from torch.utils.weak import WeakIdKeyDictionary

_ROWS = 8
_HAS_KERNELS = (
    torch.backends.mkldnn.is_available()
    and torch.backends.cpu.get_cpu_capability().startswith("AVX")
)
_packed = WeakIdKeyDictionary()


def linear(inputs: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    searching = torch.is_inference_mode_enabled() and weight.is_cpu and inputs.ndim == 2
    if not searching or inputs.dtype != torch.float32 or not _HAS_KERNELS:
        return nn.functional.linear(inputs, weight, bias)
    version = None if weight.is_inference() else weight._version  # training changes it in place
    if weight not in _packed or _packed[weight][0] != version:
        _packed[weight] = version, torch.ops.mkldnn._reorder_linear_weight(weight, _ROWS)
    product: Tensor = torch.ops.mkldnn._linear_pointwise(
        inputs, _packed[weight][1], bias, "none", [], ""
    )
    return product


class Dense(nn.Linear):
    def forward(self, input: Tensor) -> Tensor:
        return linear(input, self.weight, self.bias)
