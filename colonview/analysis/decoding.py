"""From probabilities that flicker to the likeliest run of segments, by Viterbi's algorithm."""

from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import NDArray

from colonview.analysis.class_bias import Case, Nats, Probabilities, surprises
from colonview.analysis.order_scores import segment_starts
from colonview.analysis.segment_scores import confusion_matrix, weighted_f1
from colonview.domain.segments import NO_CLASS, Classes

Costs = NDArray[np.float64]
"""In nats, for a sample of each class (columns) that follows one of each class (rows)."""

# Neighbouring samples err together, so their evidence counts for less than its sum.
_STRENGTHS = (1, 2, 4, 0.5, 8, 16, 0.25, 0.1)
"""Of those that fit equally well, the first is taken."""
_ORDER_STRENGTH = 2
"""The least strength for a cost's `_order` part, so that cheap changes keep to the anatomy."""
_UNSEEN = 0.05
"""The count given to a change that no label shows, so that any order stays possible."""


def transition_costs(labels: Iterable[Classes], classes: int) -> Costs:
    """How surprising each change is, going by the labels of successive samples."""
    counts = np.zeros((classes, classes))
    for each in labels:
        known = each[each != NO_CLASS]
        counts += confusion_matrix(known[:-1], known[1:], classes)
    stays = np.maximum(counts.sum(1, keepdims=True), 1)
    return np.asarray(np.log((stays + 1) / (counts + _UNSEEN)) * (1 - np.eye(classes)))


def raw_classes(probabilities: Probabilities) -> Classes:
    return np.asarray(probabilities[-1].argmax(1), np.int16)


def decode(probabilities: Probabilities, costs: Costs, *, causal: bool = False) -> Classes:
    """The cheapest path. A causal one takes, at each sample, the end of the cheapest so far."""
    return np.asarray(_paths(probabilities, costs[None], causal)[0])


def fitted_costs(
    labels: Sequence[Classes], cases: Sequence[Case], bias: Nats, *, causal: bool = False
) -> Costs:
    """Costs from `labels`, scaled so that the cases get as many segments as labelled, plus `bias`.

    Going by scores alone would erase true brief segments: wF1 hardly counts them, and on a few
    recordings chance moves it more than the scaling does. So wF1 only rules out a scaling that does
    worse than the weakest and gives up over half of the best gain, as a causal path's lag can.
    """
    cases = [case for case in cases if (case[1] != NO_CLASS).any()]
    changes = transition_costs(labels, classes := len(bias))
    if not cases:
        return changes + bias
    order = _order(changes)
    scaled = bias + [s * changes + max(0, _ORDER_STRENGTH - s) * order for s in _STRENGTHS]
    confusions, counts, labelled = [], np.zeros(len(scaled)), 0
    for chances, truth in cases:
        paths, known = _paths(chances, scaled, causal), truth != NO_CLASS
        outputs = raw_classes(chances), *paths
        confusions.append([confusion_matrix(truth, each, classes) for each in outputs])
        counts += [len(segment_starts(path[known])) for path in paths]
        labelled += len(segment_starts(truth[known]))
    raw, *decoded = map(weighted_f1, np.sum(confusions, 0))
    least = min(decoded[np.argmin(_STRENGTHS)], (raw + max(decoded)) / 2)
    misfits = np.where(np.less(decoded, least), np.inf, np.abs(np.log(counts / labelled)))
    return np.asarray(scaled[misfits.argmin()])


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
