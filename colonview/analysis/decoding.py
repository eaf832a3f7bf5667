"""From probabilities that flicker to the likeliest run of segments, by Viterbi's algorithm."""

from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import NDArray

from colonview.analysis.order_scores import edit_score
from colonview.analysis.segment_scores import confusion_matrix, weighted_f1
from colonview.domain.segments import NO_CLASS, Classes

Costs = NDArray[np.float64]
"""In nats, for a change from each class (rows) to each other (columns)."""
Probabilities = NDArray[np.float32]

# Neighbouring samples err together, so their evidence counts for less than its sum.
STRENGTHS = (1, 2, 4, 0.5, 8, 16, 32, 0.25, 0.1)
_UNSEEN = 0.05
"""The count given to a change that no label shows, so that any order stays possible."""
_LEAST_PROBABILITY = 1e-4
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


def best_strength(
    cases: Sequence[tuple[Probabilities, Classes]], costs: Costs, *, causal: bool = False
) -> float:
    """The factor on the costs that does most for wF1 and the edit score, without lowering wF1."""
    if not cases:
        return STRENGTHS[0]
    size, scaled = len(costs), np.multiply.outer(STRENGTHS, costs)
    confusions, edits = np.zeros((len(STRENGTHS) + 1, size, size), np.int64), []
    for chances, truth in cases:
        paths = [*_paths(chances, scaled, causal), chances.argmax(1).astype(np.int16)]
        confusions += [confusion_matrix(truth, path, size) for path in paths]
        known = truth != NO_CLASS
        edits.append([edit_score(truth[known], path[known]) for path in paths[:-1]])
    *scores, raw = map(weighted_f1, confusions)
    merits = [
        (min(f1, raw), f1 + _EDIT_WORTH * edit)
        for f1, edit in zip(scores, np.mean(edits, 0), strict=True)
    ]
    return STRENGTHS[merits.index(max(merits))]


def _paths(probabilities: Probabilities, costs: Costs, causal: bool) -> Classes:
    """A path for each of a stack of cost matrices."""
    surprises = -np.log(np.maximum(probabilities, _LEAST_PROBABILITY))
    totals = np.zeros((len(surprises), *costs.shape[:2]))
    totals[0] = surprises[0]
    for row in range(1, len(totals)):
        totals[row] = (totals[row - 1, :, :, None] + costs).min(1) + surprises[row]
    paths, stack = totals.argmin(2), np.arange(len(costs))
    if not causal:
        for row in range(len(totals) - 2, -1, -1):
            paths[row] = (totals[row] + costs[stack, :, paths[row + 1]]).argmin(1)
    return np.asarray(paths.T, np.int16)
