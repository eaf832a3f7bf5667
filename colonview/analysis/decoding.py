"""From probabilities that flicker to the likeliest run of segments, by Viterbi's algorithm."""

from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import NDArray

from colonview.analysis.class_bias import Case, Nats, Probabilities, surprises
from colonview.analysis.order_scores import edit_score
from colonview.analysis.segment_scores import confusion_matrix, weighted_f1
from colonview.domain.segments import NO_CLASS, Classes

Costs = NDArray[np.float64]
"""In nats, for a sample of each class (columns) that follows one of each class (rows)."""

# Neighbouring samples err together, so their evidence counts for less than its sum.
_STRENGTHS = (1, 2, 4, 0.5, 8, 16, 0.25, 0.1)
_ORDER_STRENGTH = 4
"""The least strength for a cost's `_order` part, so that cheap changes keep to the anatomy."""
_UNSEEN = 0.05
"""The count given to a change that no label shows, so that any order stays possible."""
_EDIT_WORTH = 0.03
"""In points of wF1. Going by the edit score alone would give away all the wF1 gained."""


def transition_costs(labels: Iterable[Classes], classes: int) -> Costs:
    """How surprising each change is, going by the labels of successive samples."""
    counts = np.zeros((classes, classes))
    for each in labels:
        known = each[each != NO_CLASS]
        counts += confusion_matrix(known[:-1], known[1:], classes)
    stays = np.maximum(counts.sum(1, keepdims=True), 1)
    return np.asarray(np.log((stays + 1) / (counts + _UNSEEN)) * (1 - np.eye(classes)))


def decode(probabilities: Probabilities, costs: Costs, *, causal: bool = False) -> Classes:
    """The cheapest path. A causal one takes, at each sample, the end of the cheapest so far."""
    return np.asarray(_paths(probabilities, costs[None], causal)[0])


def fitted_costs(
    labels: Sequence[Classes], cases: Sequence[Case], bias: Nats, *, causal: bool = False
) -> Costs:
    """Costs from `labels`, scaled to do most for the cases' wF1 and edit score, plus `bias`.

    A scaling that lowers either loses to any that does not. A gain counts less its standard
    error, because one that rests on a single recording seldom holds for others.
    """
    cases = [case for case in cases if (case[1] != NO_CLASS).any()]
    changes = transition_costs(labels, classes := len(bias))
    if not cases:
        return changes + bias
    order = _order(changes)
    scaled = bias + [s * changes + max(0, _ORDER_STRENGTH - s) * order for s in _STRENGTHS]
    confusions, edits = [], []
    for chances, truth in cases:
        paths = [*_paths(chances, scaled, causal), chances[-1].argmax(1).astype(np.int16)]
        confusions.append([confusion_matrix(truth, path, classes) for path in paths])
        known = truth != NO_CLASS
        *decoded, raw = (edit_score(truth[known], path[known]) for path in paths)
        edits.append(np.subtract(decoded, raw))
    pooled = np.sum(confusions, 0)
    gains = _gains(pooled)
    if len(cases) > 1:  # The jackknife's estimate.
        errors = np.std([_gains(pooled - one) for one in confusions], 0) * (len(cases) - 1) ** 0.5
    else:
        errors = np.zeros_like(gains)
    orderliness = _EDIT_WORTH * np.mean(edits, 0)
    harms = np.minimum(gains, 0) + np.minimum(orderliness, 0)
    merits = list(zip(harms, gains - errors + orderliness, strict=True))
    return np.asarray(scaled[merits.index(max(merits))])


def _gains(confusions: NDArray[np.int64]) -> NDArray[np.float64]:
    """The wF1 of each but the last, less that of the last."""
    *decoded, raw = map(weighted_f1, confusions)
    return np.array([each - raw for each in decoded])


def _order(changes: Costs) -> Costs:
    """The part of each cost that is for the class entered, given that there is a change."""
    moves = 1 - np.eye(len(changes))
    leaving = (np.exp(-changes) * moves).sum(1, keepdims=True)
    return np.asarray(changes + np.log(np.where(moves, leaving, 1)))


def _paths(probabilities: Probabilities, costs: Costs, causal: bool) -> Classes:
    """A path for each of a stack of cost matrices."""
    evidence = surprises(probabilities)
    totals = np.zeros((len(evidence), *costs.shape[:2]))
    totals[0] = evidence[0]
    for row in range(1, len(totals)):
        totals[row] = (totals[row - 1, :, :, None] + costs).min(1) + evidence[row]
    paths, stack = totals.argmin(2), np.arange(len(costs))
    if not causal:
        for row in range(len(totals) - 2, -1, -1):
            paths[row] = (totals[row] + costs[stack, :, paths[row + 1]]).argmin(1)
    return np.asarray(paths.T, np.int16)
