"""How much too readily a network names each class.

Class weights lean a network towards rare classes, and its last steps towards whatever they showed.
Both leanings show on the recordings that it trained on, which far outnumber those that validate.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import Bounds, minimize
from scipy.special import log_softmax

from colonview.domain.segments import NO_CLASS, Classes

Probabilities = NDArray[np.float32]
"""By stage of the network, sample and class. The last stage's are its raw prediction."""
Case = tuple[Probabilities, Classes]
"""A network's output for a recording's samples, and their labels."""
Nats = NDArray[np.float64]

_LEAST_PROBABILITY = 1e-4
_BLOCK = 25
"""Samples judged as one, since decoding goes by their summed evidence and not by each alone."""
_RARITY_SHARE = 0.3
_PULL = 0.1
"""Towards the expected bias, against one recording's evidence."""


def surprises(probabilities: Probabilities) -> NDArray[np.float32]:
    """The mean of all stages: a late one has already smoothed brief segments away."""
    return np.asarray(-np.log(np.maximum(probabilities, _LEAST_PROBABILITY)).mean(0))


def expected_bias(labels: Sequence[Classes], classes: int) -> Nats:
    """That of class weights: a share of how much rarer each class is than the commonest."""
    known = np.concatenate(labels)
    counts = np.bincount(known[known != NO_CLASS], minlength=classes) + 1
    return np.asarray(_RARITY_SHARE * np.log(counts.max() / counts))


def measured_bias(cases: Sequence[Case], expected: Nats) -> Nats:
    """What to add to each class's surprise to make the labels likeliest. The least is zero.

    A sharpness is fitted alongside, so that mere overconfidence does not pass for a bias.
    """
    cases = [case for case in cases if (case[1] != NO_CLASS).any()]
    if not cases:
        return expected
    classes = len(expected)
    blocks = np.concatenate([_blocks(*case) for case in cases])
    evidence, shares, weight = blocks[:, :classes], blocks[:, classes:], len(cases) / len(blocks)

    def loss(guess: Nats) -> tuple[float, Nats]:
        bias, sharpness = guess[:-1], guess[-1]
        scores, strayed = -(evidence + bias), bias - expected
        logs = log_softmax(sharpness * scores, 1)
        excess = weight * (np.exp(logs) - shares)
        slopes = np.append(_PULL * strayed - sharpness * excess.sum(0), (excess * scores).sum())
        return _PULL * (strayed @ strayed) / 2 - weight * (shares * logs).sum(), slopes

    bounds = Bounds(np.append(np.full(classes, -np.inf), 0))
    bias = minimize(loss, np.append(expected, 1), jac=True, bounds=bounds).x[:-1]
    return np.asarray(bias - bias.min())


def _blocks(probabilities: Probabilities, labels: Classes) -> NDArray[np.float64]:
    """For each block of labelled samples, its mean surprises and then each label's share."""
    evidence, known = surprises(probabilities), labels != NO_CLASS
    rows = np.hstack([evidence[known], np.eye(evidence.shape[1])[labels[known]]])
    starts = np.arange(0, len(rows), _BLOCK)
    return np.asarray(np.add.reduceat(rows, starts) / np.diff(starts, append=len(rows))[:, None])
