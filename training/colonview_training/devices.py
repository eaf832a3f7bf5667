"""Where to compute."""

import traceback
from functools import cache

import torch

from colonview.domain.errors import ColonviewError
from colonview_training.networks.convolution import activated_convolution
from colonview_training.networks.layout import Layout, Taps


def choose_device(wanted: str) -> torch.device:
    if wanted != "cpu" and torch.cuda.is_available():
        return torch.device("cuda")
    if wanted == "cuda":
        raise ColonviewError("No CUDA device is available; set device=auto to use the CPU.")
    return torch.device("cpu")


def describe_device(device: torch.device) -> str:
    return f"CUDA ({torch.cuda.get_device_name(device)})" if device.type == "cuda" else "CPU"


@cache
def has_kernels() -> bool:
    """Whether the fast path runs here: it needs bfloat16, Triton, and a C compiler for Triton."""
    if not torch.cuda.is_bf16_supported(including_emulation=False):
        return False
    x = torch.ones(16, 16, device="cuda", requires_grad=True)
    taps, layout = Taps.of(1, 1), Layout([16], x.device)
    try:  # With dropout, and backwards too, so that every kernel is tried.
        activated_convolution(x.bfloat16(), x[None], x[0], taps, layout, 0.5).sum().backward()
    except Exception:  # Triton passes on whatever its compilers raise.
        traceback.print_exc()
        return False
    return True
