"""Where to compute."""

import torch

from colonview.domain.errors import ColonviewError


def choose_device(wish: str) -> torch.device:
    if wish != "cpu" and torch.cuda.is_available():
        return torch.device("cuda")
    if wish == "cuda":
        raise ColonviewError("No CUDA device is available; set device=auto to use the CPU.")
    return torch.device("cpu")


def describe_device(device: torch.device) -> str:
    return f"CUDA ({torch.cuda.get_device_name(device)})" if device.type == "cuda" else "CPU"
