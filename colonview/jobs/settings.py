"""Every choice that shapes a training run, as plain data that loads without torch."""

from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any, Literal

from colonview.domain.files import Document

TORCHVISION_RESNET = "torchvision/resnet50.imagenet1k_v1"
"""The encoder of the ColonTCN paper and of its authors' checkpoints."""
HOLDOUT = "holdout"
IN_PROJECT = "project:"
"""Begins an encoder's path that is relative to the project, so that the project can move."""

Model = Literal["colontcn", "ms-colontcn", "tcn", "ms-tcn", "asformer"]
Protocol = Literal["holdout", "5-fold", "by-centre", "real-colon-5", "real-colon-4"]


def encoder_file(encoder: str, project: Path) -> Path | None:
    """None for an encoder that goes by a name."""
    if encoder.startswith(IN_PROJECT):
        return project / encoder.removeprefix(IN_PROJECT)
    return Path(encoder) if Path(encoder).is_absolute() else None


def _setting(default: Any, about: str, **limits: float) -> Any:
    return field(default=default, metadata={"description": about, **limits})


def _shaping(default: Any, about: str, **limits: float) -> Any:
    """A setting that two models must share for one's weights to mean anything in the other."""
    return _setting(default, about, shapes=True, **limits)


@dataclass(frozen=True, kw_only=True)
class Settings:
    """The defaults are the ColonTCN paper's. A recipe, and then the user, override them."""

    model: Model = _shaping("colontcn", "The network.")
    recipe: str = _setting("quick", "quick fits the project; paper is as published.")
    protocol: Protocol = _setting(HOLDOUT, "How patients are split.")
    warm_start: bool = _setting(False, "Start from the current model, where that is sound.")

    encoder: str = _shaping("resnet50.a1_in1k", "A timm model's name, or a weights file.")
    picture_size: int = _shaping(224, "Each frame is squeezed to this square.", ge=32, le=1024)
    sample_rate: float = _shaping(5.0, "Frames encoded for each second.", gt=0, le=240)
    standardise: bool = _shaping(False, "Scale features by the training set's spread.")

    levels: int = _setting(13, "Temporal blocks; with 0, each frame stands alone.", ge=0, le=20)
    channels: int = _shaping(64, "Width of the temporal blocks.", ge=1, le=1024)
    kernel: int = _shaping(7, "Taps of each convolution.", ge=1, le=31)
    feature_reduction: bool = _shaping(True, "Narrow the features before the first block.")
    double_convolution: bool = _shaping(True, "Two convolutions in each block.")
    residual: bool = _shaping(True, "Add each block's input to its output.")
    stages: int = _shaping(0, "Refinement stages after the first.", ge=0, le=8)
    stage_levels: int = _setting(11, "Blocks in each refinement stage.", ge=1, le=20)
    causal: bool = _shaping(False, "No output depends on a later frame.")
    dropout: float = _setting(0.5, "Dropout after each convolution.", ge=0, le=0.95)

    steps: int = _setting(30_000, "Optimiser steps.", ge=1, le=10_000_000)
    batch: int = _setting(6, "Recordings in each step.", ge=1, le=256)
    learning_rate: float = _setting(5e-4, "AdamW's rate at the first step.", gt=0, le=1)
    final_learning_rate: float = _setting(1e-6, "The rate falls linearly to this.", ge=0, le=1)
    weight_decay: float = _setting(1e-2, "AdamW's weight decay.", ge=0, le=10)
    select_after: int = _setting(5_000, "Steps before a checkpoint can be picked.", ge=0)

    class_weights: bool = _setting(True, "Weight classes by median frequency.")
    smoothing: float = _setting(0.15, "Weight of the truncated MSE.", ge=0, le=100)
    focal: float = _setting(0.0, "Weight of the focal loss.", ge=0, le=100)

    spatial_augmentation: float = _setting(0.5, "Chance of a flip and colour change.", ge=0, le=1)
    spatial_variants: int = _setting(3, "Such changes encoded for each recording.", ge=1, le=32)
    temporal_augmentation: float = _setting(0.5, "Chance of frames taken at random.", ge=0, le=1)
    time_stretch: float = _setting(1.0, "Largest random change of pace.", ge=1, le=4)

    decode: bool = _setting(False, "Show and score the Viterbi path, not the raw output.")
    seed: int = _setting(0, "Seed of the first weights and all sampling.", ge=0, le=2**32 - 1)
    device: Literal["auto", "cpu", "cuda"] = _setting("auto", "Where to compute.")

    @property
    def on_benchmark(self) -> bool:
        return self.protocol.startswith("real-colon")

    def shape(self) -> Document:
        shaping = (each.name for each in fields(self) if each.metadata.get("shapes"))
        return {name: getattr(self, name) for name in shaping}
