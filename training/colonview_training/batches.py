"""Drawing training batches from the feature cache."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from colonview.domain.segments import Classes
from colonview.jobs.settings import Settings
from colonview_training.feature_cache import FeatureRows
from colonview_training.networks.layout import Layout

_STATISTICS_ROWS = 20_000


@dataclass(frozen=True, eq=False)
class Example:
    features: FeatureRows
    targets: Classes


@dataclass(frozen=True)
class Batch:
    features: Tensor
    targets: Tensor
    layout: Layout


def draw_batch(
    examples: Sequence[Example], step: int, settings: Settings, device: torch.device
) -> Batch:
    """The batch of one step. It depends on nothing else, so a resumed run draws the same."""
    random = np.random.default_rng([settings.seed, step])
    chosen = [examples[n] for n in random.permutation(len(examples))[: settings.batch]]
    picks = [_stretched(len(each.targets), settings.time_stretch, random) for each in chosen]
    pairs = list(zip(chosen, picks, strict=True))
    features = np.concatenate([each.features.read(rows) for each, rows in pairs])
    targets = np.concatenate([each.targets[rows] for each, rows in pairs])
    return Batch(
        torch.from_numpy(features).to(device),
        torch.from_numpy(targets).to(device, torch.int64),
        Layout([len(rows) for rows in picks], device),
    )


def feature_statistics(examples: Sequence[Example]) -> tuple[Tensor, Tensor]:
    """Each feature's mean, and the factor that evens out its spread."""
    stride = 1 + sum(len(each.targets) for each in examples) // _STATISTICS_ROWS
    rows = np.concatenate([each.features.read(slice(None, None, stride)) for each in examples])
    spread, mean = torch.std_mean(torch.from_numpy(rows).float(), 0, correction=0)
    # Without a floor, a feature that is almost always zero would be blown up into noise.
    return mean, 1 / (spread + spread.mean()).clamp(min=1e-6)


def _stretched(length: int, most: float, random: np.random.Generator) -> NDArray[np.int64]:
    """The rows of a procedure done at another, wavering pace, so that position says less."""
    if most == 1:
        return np.arange(length)
    knots = np.linspace(0, length, 7)
    arrivals = np.append(0, np.cumsum(np.diff(knots) * most ** random.uniform(-1, 1, 6)))
    moments = np.arange(max(1, int(arrivals[-1]))) + random.random()
    return np.asarray(np.interp(moments, arrivals, knots), np.int64).clip(max=length - 1)
