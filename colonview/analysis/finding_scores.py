"""How well a probability separates frames with a finding from frames without, in percent."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from colonview.domain.files import Document
from colonview.domain.prediction import Prediction
from colonview.domain.spans import Span

SPECIFICITIES = (80, 90, 95)


def judged_frames(
    prediction: Prediction, target: str, findings: Iterable[Span], read: Iterable[Span]
) -> tuple[NDArray[np.bool_], NDArray[np.float32]]:
    """Truth and probability where both exist. A frame is normal only where someone has read it."""
    positive, known = np.zeros((2, prediction.frame_count), bool)
    for span in read:
        known[span.start : span.stop] = True
    for span in findings:
        if span.label == target:
            positive[span.start : span.stop] = True
    curve = prediction.curve(target)
    frames = prediction.answered
    frames = frames[(positive | known)[frames] & ~np.isnan(curve[frames])]
    return positive[frames], curve[frames]


def finding_scores(truth: NDArray[np.bool_], probabilities: NDArray[np.float32]) -> Document:
    from sklearn.metrics import auc, roc_curve

    false_rate, true_rate, _ = roc_curve(truth, probabilities, drop_intermediate=False)
    return {
        "auc": 100 * float(auc(false_rate, true_rate)),
        "sensitivity_at_specificity": {
            str(level): 100 * float(true_rate[100 * false_rate <= 100 - level + 1e-9].max())
            for level in SPECIFICITIES
        },
        "frames": len(truth),
        "positive_frames": int(truth.sum()),
    }
