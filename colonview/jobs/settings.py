"""Every choice that shapes a training run, as plain data that loads without torch."""

from dataclasses import dataclass, field
from typing import Any, Literal


def _setting(default: Any, about: str, **limits: float) -> Any:
    return field(default=default, metadata={"description": about, **limits})


@dataclass(frozen=True, kw_only=True)
class Settings:
    """The defaults are the ColonTCN paper's. A recipe, and then the user, override them."""

    model: Literal["colontcn"] = "colontcn"
    recipe: str = "quick"

    encoder: str = _setting("resnet50.a1_in1k", "A timm model's name, or a weights file.")
    picture_size: int = _setting(224, "Each frame is squeezed to this square.", ge=32, le=1024)
    sample_rate: float = _setting(5.0, "Frames encoded for each second.", gt=0, le=240)
    standardise: bool = _setting(False, "Scale features by the training set's spread.")

    levels: int = _setting(13, "Temporal blocks; each doubles the reach.", ge=1, le=20)
    channels: int = _setting(64, "Width of the temporal blocks.", ge=1, le=1024)
    kernel: int = _setting(7, "Taps of each convolution.", ge=1, le=31)
    dropout: float = _setting(0.5, "Dropout after each convolution.", ge=0, le=0.95)

    steps: int = _setting(30_000, "Optimiser steps.", ge=1, le=10_000_000)
    batch: int = _setting(6, "Recordings in each step.", ge=1, le=256)
    learning_rate: float = _setting(5e-4, "AdamW's rate at the first step.", gt=0, le=1)
    final_learning_rate: float = _setting(1e-6, "The rate falls linearly to this.", ge=0, le=1)
    weight_decay: float = _setting(1e-2, "AdamW's weight decay.", ge=0, le=10)
    smoothing: float = _setting(0.15, "Weight of the truncated MSE.", ge=0, le=100)
    time_stretch: float = _setting(1.0, "Largest random change of pace.", ge=1, le=4)
    select_after: float = _setting(1 / 6, "Share of steps before a checkpoint counts.", ge=0, le=1)

    seed: int = _setting(0, "Seed of the first weights and all sampling.", ge=0, le=2**32 - 1)
    device: Literal["auto", "cpu", "cuda"] = _setting("auto", "Where to compute.")

    @property
    def receptive_field(self) -> int:
        """How many samples one output can depend on."""
        return 1 + 2 * (self.kernel - 1) * ((1 << self.levels) - 1)
