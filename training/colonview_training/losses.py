"""The ColonTCN paper's loss (section 2.3)."""

from collections.abc import Iterable

import numpy as np
import torch
from torch import Tensor

from colonview.domain.segments import NO_CLASS, Classes
from colonview_training.networks.layout import Layout

TRUNCATION = 4


def median_frequency_weights(targets: Iterable[Classes], classes: int) -> Tensor:
    """The median class frequency over each class's own; 0 for a class that never occurs."""
    counts = np.sum([np.bincount(each[each != NO_CLASS], minlength=classes) for each in targets], 0)
    weights = np.median(counts[counts > 0]) / np.maximum(counts, 1) * (counts > 0)
    return torch.tensor(weights, dtype=torch.float32)


def weighted_cross_entropy(log_probabilities: Tensor, targets: Tensor, weights: Tensor) -> Tensor:
    """Equation 4, over the frames that have a class."""
    labelled = targets != NO_CLASS
    safe = targets.clamp(min=0)
    each = -log_probabilities.gather(1, safe[:, None])[:, 0] * weights[safe]
    return (each * labelled).sum() / labelled.sum().clamp(min=1)


def truncated_mse(log_probabilities: Tensor, layout: Layout) -> Tensor:
    """Equations 5 and 6, never across two recordings. As in MS-TCN, the earlier frame is fixed."""
    change = log_probabilities[1:] - log_probabilities[:-1].detach()
    each = change.square().clamp(max=TRUNCATION**2).mean(1)
    return (each * layout.follows).sum() / layout.follows.sum().clamp(min=1)


def segmentation_loss(
    logits: Tensor, targets: Tensor, layout: Layout, weights: Tensor, smoothing: float
) -> Tensor:
    """Equation 7."""
    log_probabilities = logits.float().log_softmax(1)
    classification = weighted_cross_entropy(log_probabilities, targets, weights)
    return classification + smoothing * truncated_mse(log_probabilities, layout)
