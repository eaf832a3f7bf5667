"""Every choice that shapes a training run, as plain data that loads without torch."""

from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any, Literal, get_args

import numpy as np

from colonview.domain.files import Document
from colonview.domain.recording import Recording
from colonview.domain.scheme import CAPSULE
from colonview.domain.timetable import Frames, Timetable
from colonview.jobs.described import setting

TORCHVISION_RESNET = "torchvision/resnet50.imagenet1k_v1"
"""The encoder of the ColonTCN paper and of its authors' checkpoints."""
HOLDOUT, QUICK = "holdout", "quick"
IN_PROJECT = "project:"
"""Begins an encoder's path that is relative to the project, so that the project can move."""
MARKS_KEY = "colonview.pretrained_on"
"""In a pretrained encoder's file, the marks of the recordings that it has learnt from."""

SEGMENTING, DETECTING, PRETRAINING = "segmenting", "detecting", "pretraining"

Head = Literal["blstm", "lstm", "cnn", "linear"]
Model = Literal["colontcn", "ms-colontcn", "tcn", "ms-tcn", "asformer", Head]
HEADS: tuple[str, ...] = get_args(Head)
Protocol = Literal["holdout", "5-fold", "by-centre", "real-colon-5", "real-colon-4"]


def encoder_file(encoder: str, project: Path) -> Path | None:
    """None for an encoder that goes by a name."""
    if encoder.startswith(IN_PROJECT):
        return project / encoder.removeprefix(IN_PROJECT)
    return Path(encoder) if Path(encoder).is_absolute() else None


def _shaping(default: Any, about: str, **limits: float) -> Any:
    """A setting that two models must share for one's weights to mean anything in the other."""
    return setting(default, about, shapes=True, **limits)


@dataclass(frozen=True, kw_only=True)
class Settings:
    """The defaults are the ColonTCN paper's. A recipe, and then the user, override them."""

    model: Model = _shaping("colontcn", "The network.")
    target: str = setting("", "The finding to detect; or several, with commas between.")
    recipe: str = setting(QUICK, "quick fits the project; paper is as published.")
    protocol: Protocol = setting(HOLDOUT, "How patients are split.")
    warm_start: bool = setting(False, "Start from the current model, where that is sound.")

    encoder: str = _shaping("resnet50.a1_in1k", "A timm or pretrained name, or a file.")
    picture_size: int = _shaping(224, "Each frame is squeezed to this square.", ge=32, le=1024)
    patches: bool = _shaping(False, "Score each patch of a frame, and not one pooled vector.")
    field_only: bool = setting(False, "See only the endoscope's field, and no text beside it.")
    circular_mask: bool = _shaping(False, "Black out all but the picture's inner circle.")
    sample_rate: float = _shaping(5.0, "Frames encoded for each second of video.", gt=0, le=240)
    standardise: bool = _shaping(False, "Scale features by the training set's spread.")

    levels: int = setting(13, "Temporal blocks; with 0, each frame stands alone.", ge=0, le=20)
    channels: int = _shaping(64, "Width of the temporal blocks.", ge=1, le=1024)
    kernel: int = _shaping(7, "Taps of each convolution.", ge=1, le=31)
    feature_reduction: bool = _shaping(True, "Narrow the features before the first block.")
    double_convolution: bool = _shaping(True, "Two convolutions in each block.")
    residual: bool = _shaping(True, "Add each block's input to its output.")
    stages: int = _shaping(0, "Refinement stages after the first.", ge=0, le=8)
    stage_levels: int = setting(11, "Blocks in each refinement stage.", ge=1, le=20)
    causal: bool = _shaping(False, "No output depends on a later frame.")
    dropout: float = setting(0.5, "Dropout after each convolution.", ge=0, le=0.95)

    sequence: int = _shaping(9, "Frames in a sequence.", ge=1, le=99)
    units: int = _shaping(2048, "Hidden units, of both directions together.", ge=2, le=8192)
    negatives: int = setting(4, "Negative sequences for each positive one.", ge=1, le=100)
    hard_negatives: float = setting(0.0, "Share that a first model found hard.", ge=0, le=1)
    label_smoothing: float = setting(0.0, "Keeps probabilities off 0 and 1.", ge=0, le=0.5)

    optimiser: Literal["adamw", "sgd"] = setting("adamw", "SGD has no momentum.")
    steps: int = setting(30_000, "Optimiser steps.", ge=1, le=10_000_000)
    batch: int = setting(6, "Recordings, sequences or frames in each step.", ge=1, le=256)
    learning_rate: float = setting(5e-4, "The rate at the first step.", gt=0, le=1)
    final_learning_rate: float = setting(1e-6, "The rate falls linearly to this.", ge=0, le=1)
    weight_decay: float = setting(1e-2, "Weight decay.", ge=0, le=10)
    select_after: int = setting(5_000, "Steps before a checkpoint can be picked.", ge=0)

    class_weights: bool = setting(True, "Weight classes by median frequency.")
    smoothing: float = setting(0.15, "Weight of the truncated MSE.", ge=0, le=100)
    focal: float = setting(0.0, "Weight of the focal loss.", ge=0, le=100)

    spatial_augmentation: float = setting(0.5, "Chance of a changed look.", ge=0, le=1)
    spatial_variants: int = setting(3, "Such changes encoded for each recording.", ge=1, le=32)
    temporal_augmentation: float = setting(0.5, "Chance of frames taken at random.", ge=0, le=1)
    time_stretch: float = setting(1.0, "Largest random change of pace.", ge=1, le=4)

    decode: bool = setting(False, "Show and score the Viterbi path, not the raw output.")
    seed: int = setting(0, "Seed of the first weights and all sampling.", ge=0, le=2**32 - 1)
    device: Literal["auto", "cpu", "cuda"] = setting("auto", "Where to compute.")

    @property
    def task(self) -> str:
        return DETECTING if self.model in HEADS else SEGMENTING

    @property
    def findings(self) -> list[str]:
        return [name.strip() for name in self.target.split(",") if name.strip()]

    @property
    def on_benchmark(self) -> bool:
        return self.protocol.startswith("real-colon")

    def samples(self, recording: Recording, timetable: Timetable) -> Frames:
        """The frames that a model sees. A capsule's polyp may show in one frame only."""
        if recording.stills or (self.task == DETECTING and recording.kind == CAPSULE):
            return np.arange(recording.frame_count)
        return timetable.sample(self.sample_rate)

    def shape(self) -> Document:
        shaping = {each.name for each in fields(self) if each.metadata.get("shapes")}
        return {name: getattr(self, name) for name in settings_for(self.task) if name in shaping}


_FOR_ALL = {
    *("recipe", "encoder", "picture_size", "field_only", "circular_mask", "steps", "batch"),
    *("learning_rate", "final_learning_rate", "weight_decay", "seed", "device"),
}
_FOR_MODELS = {
    *("model", "protocol", "warm_start", "sample_rate", "standardise", "select_after"),
    *("spatial_augmentation", "spatial_variants"),
}
_FOR_DETECTORS = {
    *("target", "patches", "sequence", "units", "negatives", "hard_negatives"),
    *("label_smoothing", "optimiser"),
}


def settings_for(task: str) -> list[str]:
    """The names of those that make any difference to a task."""
    names = [each.name for each in fields(Settings)]
    used = {
        SEGMENTING: set(names) - _FOR_DETECTORS,
        DETECTING: _FOR_ALL | _FOR_MODELS | _FOR_DETECTORS,
        PRETRAINING: _FOR_ALL,
    }
    return [name for name in names if name in used[task]]
