"""How well a probability separates frames with a finding from frames without, in percent."""

from collections.abc import Sequence

import numpy as np

from colonview.analysis.candidates import Chances
from colonview.domain.coverage import Mask, covered, read_frames
from colonview.domain.files import Document
from colonview.domain.prediction import SPECIFICITIES
from colonview.domain.segments import NO_CLASS, Classes
from colonview.domain.spans import Span

NORMAL, POSITIVE = 0, 1
REPORTED_SPECIFICITIES = (80, 90, 95)
FALSE_RATES = np.append(np.arange(0, 10, 0.25), np.arange(10, 101, 2.0))
"""Where an ROC curve is kept, in percent: the same for all, so that folds can be averaged."""


def frame_truth(spans: Sequence[Span], target: str, frame_count: int) -> Classes:
    """A frame is normal only where someone has read it for that finding."""
    truth = np.full(frame_count, NO_CLASS, np.int16)
    truth[read_frames(spans, frame_count, target)] = NORMAL
    truth[covered((span for span in spans if span.label == target), frame_count)] = POSITIVE
    return truth


def finding_scores(truth: Mask, chances: Chances) -> Document:
    """Without both kinds of frame, each score is None."""
    from sklearn.metrics import auc, average_precision_score, roc_curve

    area, precision, roc = None, None, {}
    if truth.any() and not truth.all():
        false_rate, true_rate, _ = roc_curve(truth, chances, drop_intermediate=False)
        reached = np.searchsorted(100 * false_rate, FALSE_RATES + 1e-9, "right") - 1
        area = 100 * float(auc(false_rate, true_rate))
        precision = 100 * float(average_precision_score(truth, chances))
        roc = dict(zip(FALSE_RATES.tolist(), (100 * true_rate[reached]).tolist(), strict=True))
    return {
        "auc": area,
        "average_precision": precision,
        "sensitivity_at_specificity": {
            str(level): roc.get(100 - level) for level in REPORTED_SPECIFICITIES
        },
        "roc": [[false, round(true, 2)] for false, true in roc.items()],
        "frames": len(truth),
        "positive_frames": int(truth.sum()),
    }


def thresholds_of(normal: Chances) -> Chances:
    """The lowest that leave each of `SPECIFICITIES` of some normal frames below them."""
    if not len(normal):
        return normal
    highest = np.percentile(normal, SPECIFICITIES, method="inverted_cdf").astype(np.float32)
    return np.asarray(np.nextafter(highest, np.float32(1)))
