"""Where to compute."""

import torch

from colonview.domain.errors import ColonviewError


def choose_device(wanted: str) -> torch.device:
    if wanted != "cpu" and torch.cuda.is_available():
        return torch.device("cuda")
    if wanted == "cuda":
        raise ColonviewError("No CUDA device is available; set device=auto to use the CPU.")
    return torch.device("cpu")


def describe_device(device: torch.device) -> str:
    return f"CUDA ({torch.cuda.get_device_name(device)})" if device.type == "cuda" else "CPU"


def encoding_device(wanted: str) -> torch.device:
    """Apple's GPU only encodes. The networks are small, and their step is made for a processor."""
    device = choose_device(wanted)
    apple = wanted == "auto" and device.type == "cpu" and torch.backends.mps.is_available()
    return torch.device("mps") if apple else device


def first_line(error: Exception) -> str:
    return next(iter(str(error).strip().splitlines()), repr(error))[:200].rstrip(".")
