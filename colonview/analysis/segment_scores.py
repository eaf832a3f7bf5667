"""The ColonTCN paper's scores for a segmentation, as percentages.

Classes are weighted by their number of frames, pooled over recordings. The paper's prose says that
rare classes count more, but only these weights turn its per-class F1 into its printed wF1.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from colonview.domain.files import Document
from colonview.domain.prediction import Prediction
from colonview.domain.scheme import SEGMENTS, WITHDRAWAL, Scheme
from colonview.domain.segments import NO_CLASS, Classes, Segments

Confusion = NDArray[np.int64]
"""Frames by label (rows) and prediction (columns)."""


@dataclass(frozen=True)
class Tally:
    """What one recording adds to a score."""

    confusion: Confusion
    withdrawal_frames: int
    predicted_withdrawal_frames: int


def confusion_matrix(truth: Classes, predicted: Classes, size: int) -> Confusion:
    both = (truth != NO_CLASS) & (predicted != NO_CLASS)
    cells = truth[both].astype(np.int64) * size + predicted[both]
    return np.bincount(cells, minlength=size * size).reshape(size, size)


def tally(labels: Segments, prediction: Prediction, scheme: Scheme) -> Tally:
    """Count the frames that have both a label and a prediction."""
    segments = scheme.on_track(SEGMENTS)
    names = [label.name for label in segments]
    frames = prediction.answered
    counts = confusion_matrix(
        labels.classes(names)[frames], prediction.segments.classes(names)[frames], len(names)
    )
    # A bare `withdrawal` label counts towards the time, though it names no segment to score.
    timed = np.array([bool(label.phase) for label in segments])
    withdrawing = np.array([label.phase == WITHDRAWAL for label in segments])
    scored = np.array([label.scored for label in segments])
    return Tally(
        counts * scored[:, None],
        int(counts[withdrawing].sum()),
        int(counts[timed][:, withdrawing].sum()),
    )


def class_f1(confusion: Confusion) -> NDArray[np.float64]:
    either = confusion.sum(0) + confusion.sum(1)
    return np.asarray(200 * confusion.diagonal() / np.maximum(either, 1))


def weighted_f1(confusion: Confusion) -> float:
    return float(np.average(class_f1(confusion), weights=confusion.sum(1)))


def weighted_jaccard(confusion: Confusion) -> float:
    union = confusion.sum(0) + confusion.sum(1) - confusion.diagonal()
    jaccard = 100 * confusion.diagonal() / np.maximum(union, 1)
    return float(np.average(jaccard, weights=confusion.sum(1)))


def withdrawal_error(tallies: Sequence[Tally]) -> float | None:
    """WMAPE: a mean over the recordings that have a withdrawal."""
    errors = [
        100 * abs(each.predicted_withdrawal_frames / each.withdrawal_frames - 1)
        for each in tallies
        if each.withdrawal_frames
    ]
    return float(np.mean(errors)) if errors else None


def pooled_scores(tallies: Sequence[Tally], scheme: Scheme) -> Document:
    """The scores of some recordings together. With no frame to score, each is None."""
    segments = scheme.on_track(SEGMENTS)
    confusion = sum((each.confusion for each in tallies), np.zeros((len(segments),) * 2, np.int64))
    present = np.flatnonzero(confusion.sum(0) + confusion.sum(1))
    f1 = class_f1(confusion)
    return {
        "wf1": weighted_f1(confusion) if len(present) else None,
        "wjacc": weighted_jaccard(confusion) if len(present) else None,
        "wmape": withdrawal_error(tallies),
        "f1": {segments[n].name: float(f1[n]) for n in present if segments[n].scored},
        "frames": int(confusion.sum()),
        "confusion": {
            "labels": [segments[n].name for n in present],
            "counts": confusion[np.ix_(present, present)].tolist(),
        },
    }
