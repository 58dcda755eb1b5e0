"""Eight-bit matrix products for x86 processors, through PyTorch's oneDNN kernels."""

import torch
from torch import Tensor, nn

# Without VNNI the processor adds pairs of byte products in 16 bits. Weights within 63 cannot
# overflow that, so every processor gives the same integers.
_WEIGHT_LIMIT = 63
_ZERO = 128


def round_weights(weight: Tensor) -> tuple[Tensor, Tensor]:
    """Outputs x inputs as whole numbers, and each output's scale."""
    scales = weight.abs().amax(dim=1).clamp_min(1e-12) / _WEIGHT_LIMIT
    return (weight / scales[:, None]).round_().to(torch.int8), scales


class Int8Linear(nn.Module):
    """A linear layer with a scale for each output and for each input row.

    A row is quantised by its own largest value, so it is unaffected by the rest of its batch.
    """

    def __init__(self, linear: nn.Linear) -> None:
        super().__init__()
        weight = linear.weight.detach()
        whole, self.scales = round_weights(weight)
        self.packed = torch.ops.onednn.qlinear_prepack(whole, None)
        self.zeros = torch.zeros(len(weight), dtype=torch.int64)
        self.offset = (
            torch.zeros(len(weight)) if linear.bias is None else linear.bias.detach().clone()
        )
        self.rounding = torch.tensor(_ZERO + 0.5)  # the cast to bytes truncates

    def forward(self, inputs: Tensor) -> Tensor:
        rows = inputs.reshape(-1, inputs.shape[-1])
        largest = torch.maximum(rows.amax(dim=1, keepdim=True), -rows.amin(dim=1, keepdim=True))
        step = largest.clamp_min_(1e-12).div_(127)
        whole = torch.addcmul(self.rounding, rows, step.reciprocal()).to(torch.uint8)
        product = torch.ops.onednn.qlinear_pointwise(
            whole, 1.0, _ZERO, self.packed, self.scales, self.zeros, None,
            1.0, 0, torch.float32, "none", [], "",
        )  # fmt: skip
        return torch.addcmul(self.offset, product, step, out=product).view(*inputs.shape[:-1], -1)


def quantise(module: nn.Module) -> None:
    """Replace every linear layer under `module`, in place."""
    for name, child in module.named_children():
        if type(child) is nn.Linear:
            setattr(module, name, Int8Linear(child))
        else:
            quantise(child)
