"""The quickest way to run an encoder here that gives what plain float32 gives on the processor."""

import copy
import traceback
from collections.abc import Callable, Iterator
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from colonview_training.devices import first_line
from colonview_training.features import int8
from colonview_training.features.merging import PatchTokens

CPU = torch.device("cpu")
TOLERANCES = {False: 0.02, True: 0.15}
"""Of the features' relative error, by whether they are patches, whose regions are coarser still."""


class Backend(NamedTuple):
    device: torch.device = CPU
    dtype: torch.dtype = torch.float32
    """`int8` is for the products alone."""

    def __str__(self) -> str:
        return f"{self.device.type.upper()} in {str(self.dtype).removeprefix('torch.')}"

    @property
    def inputs(self) -> torch.dtype:
        return torch.float32 if self.dtype == torch.int8 else self.dtype

    def prepare(self, plain: nn.Module) -> nn.Module:
        network = copy.deepcopy(plain)
        if self.dtype == torch.int8:
            int8.quantise(network.get_submodule("network"))
        return network.to(self.device, self.inputs)

    @torch.inference_mode()
    def run(self, network: nn.Module, pictures: Tensor) -> Tensor:
        features: Tensor = network(pictures.to(self.device, self.inputs))
        return features


def candidates(network: nn.Module, device: torch.device) -> Iterator[Backend]:
    """The quickest first."""
    if device != CPU:
        yield from (Backend(device, dtype) for dtype in (torch.float16, torch.float32))
    if isinstance(network, PatchTokens) and torch.cpu._is_avx512_bf16_supported():
        yield Backend(CPU, torch.bfloat16)
    if isinstance(network, PatchTokens) and int8.suits(network.network):
        yield Backend(CPU, torch.int8)


def choose(
    plain: nn.Module, device: torch.device, size: int, say: Callable[[str], None]
) -> tuple[Backend, nn.Module]:
    """It says so where a GPU is passed over."""
    probe, faults = _probe(size), []
    expected = Backend().run(plain, probe)
    chosen = Backend(), plain
    for backend in candidates(plain, device):
        try:
            network = backend.prepare(plain)
            found = backend.run(network, probe).float().cpu()
            error = float((found - expected).norm() / expected.norm())
            if error <= TOLERANCES[isinstance(plain, PatchTokens)]:
                chosen = backend, network
                break
            faults.append(f"its features are off by {error:.0%}")
        except Exception as error:  # Drivers and their compilers raise all kinds.
            traceback.print_exc()
            faults.append(first_line(error))
    if faults and device != CPU:
        say(
            f"The encoder runs on {chosen[0]}, since {Backend(device, torch.float16)} failed its "
            f"check: {faults[0]}."
        )
    return chosen


def _probe(size: int) -> Tensor:
    """A picture with detail at every scale, standardised as real ones are."""
    random = torch.Generator().manual_seed(0)
    layers = (
        functional.interpolate(torch.randn(1, 3, n, n, generator=random), size, mode="bicubic")
        / n**0.5
        for n in (2, 8, 32)
    )
    return torch.stack(list(layers)).sum(0).contiguous(memory_format=torch.channels_last)
