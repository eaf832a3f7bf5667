"""A vision transformer's matrix products in 8-bit integers, on an x86 processor."""

import timm
import torch
from torch import Tensor, nn

_WEIGHT_LEVELS = 63
"""Without VNNI, a processor adds pairs of products in 16 bits, which 127 would overflow."""


def suits(network: nn.Module) -> bool:
    x86 = torch.backends.cpu.get_cpu_capability() in ("AVX2", "AVX512")
    return x86 and isinstance(network, timm.models.VisionTransformer)


def quantise(network: nn.Module) -> None:
    """All blocks but the first, which alone would cause half of the error."""
    for parent in list(network.blocks[1:].modules()):  # type: ignore[index, union-attr]
        for name, child in parent.named_children():
            if isinstance(child, nn.Linear):
                setattr(parent, name, Int8Linear(child))


class Int8Linear(nn.Module):
    """Each token has its own scale, so it needs no calibration, and no frame affects another."""

    def __init__(self, linear: nn.Linear) -> None:
        super().__init__()
        self._scales = linear.weight.abs().amax(1).clamp(min=1e-12) / _WEIGHT_LEVELS
        levels = (linear.weight / self._scales[:, None]).round().to(torch.int8)
        self._packed = torch.ops.onednn.qlinear_prepack(levels, None)
        self._zeros = torch.zeros(len(levels), dtype=torch.int64)
        self._bias = torch.zeros(len(levels)) if linear.bias is None else linear.bias.detach()
        self._sums = levels.sum(1) * self._scales

    def forward(self, x: Tensor) -> Tensor:
        least = x.amin(-1, keepdim=True)
        steps = (x.amax(-1, keepdim=True) - least).clamp_(min=1e-12).div_(255)
        # torch is four times as quick by way of int16 as straight to uint8.
        levels = (x * steps.reciprocal()).add_(0.5 - least / steps).to(torch.int16).to(torch.uint8)
        products: Tensor = torch.ops.onednn.qlinear_pointwise(
            *(levels, 1.0, 0, self._packed, self._scales, self._zeros),
            *(None, 1.0, 0, torch.float32, "none", [], ""),
        )
        return torch.addcmul(self._bias, products, steps, out=products).addcmul_(least, self._sums)
