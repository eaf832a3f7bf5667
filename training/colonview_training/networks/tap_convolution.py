"""Dilated convolution, ReLU and dropout as one step, by a matrix product for each tap.

With time as the row, a tap is the same rows shifted: it needs no copy and no padding, it stops at
its own recording's ends, and a tap that reaches past them altogether costs nothing.
"""

from collections.abc import Iterator, Sequence
from typing import Any

import torch
from torch import Tensor

from colonview_training.networks.layout import Layout

_CHUNK_ROWS = 2048


def activated_convolution(
    x: Tensor, weight: Tensor, bias: Tensor, offsets: Sequence[int], layout: Layout, dropout: float
) -> Tensor:
    """dropout(relu(bias + sum of x[t + offsets[k]] @ weight[k])), with `weight` (tap, in, out)."""
    dropped = round(256 * dropout)
    if dropped:  # ReLU lets dropout's rescaling move onto the weights, which are far fewer.
        weight, bias = weight * (256 / (256 - dropped)), bias * (256 / (256 - dropped))
    out: Tensor = _Taps.apply(x, weight.contiguous(), bias, offsets, layout, dropped)
    return out


def _taps(offsets: Sequence[int], layout: Layout) -> Iterator[tuple[int, slice, slice]]:
    """Each tap's number, with the rows that it writes and reads, in cache-sized pieces."""
    for begin, end in layout.bounds:
        for chunk in range(begin, end, _CHUNK_ROWS):
            for tap, offset in enumerate(offsets):
                start = max(chunk, begin - offset)
                stop = min(chunk + _CHUNK_ROWS, end, end - offset)
                if start < stop:
                    yield tap, slice(start, stop), slice(start + offset, stop + offset)


def _random_bytes(like: Tensor) -> Tensor:
    """Eight draws for the price of one."""
    words = torch.empty((like.numel() + 7) // 8, dtype=torch.int64, device=like.device)
    return words.random_(-(2**63), None).view(torch.uint8)[: like.numel()].view(like.shape)


class _Taps(torch.autograd.Function):
    @staticmethod
    def forward(
        context: Any,
        x: Tensor,
        weight: Tensor,
        bias: Tensor,
        offsets: Sequence[int],
        layout: Layout,
        dropped: int,
    ) -> Tensor:
        out = bias.repeat(len(x), 1)
        weights = weight.unbind()
        for tap, written, read in _taps(offsets, layout):
            out[written].addmm_(x[read].to(out.dtype), weights[tap])
        out.relu_()
        if dropped:
            out.mul_(_random_bytes(out).ge_(dropped))
        context.save_for_backward(x, weight, out)
        context.offsets, context.layout = offsets, layout
        return out

    @staticmethod
    def backward(context: Any, *gradients: Tensor) -> tuple[Tensor | None, ...]:
        x, weight, out = context.saved_tensors
        # An output is positive only where both ReLU and dropout let it through.
        gradient = torch.ops.aten.threshold_backward(gradients[0], out, 0)
        of_x = torch.zeros_like(x) if context.needs_input_grad[0] else None
        of_weight = torch.zeros_like(weight)
        of_taps, transposed = of_weight.unbind(), weight.transpose(1, 2).contiguous().unbind()
        for tap, written, read in _taps(context.offsets, context.layout):
            arriving = gradient[written]
            of_taps[tap].addmm_(x[read].to(out.dtype).T, arriving)
            if of_x is not None:
                of_x[read].addmm_(arriving, transposed[tap])
        return of_x, of_weight, gradient.sum(0), None, None, None
