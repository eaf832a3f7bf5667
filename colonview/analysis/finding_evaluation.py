"""A detector's scores over recordings: by frame as in its paper, and as a reader sees it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from colonview.analysis.candidates import Chances, find_candidates
from colonview.analysis.finding_scores import NORMAL, POSITIVE, finding_scores, frame_truth
from colonview.analysis.provenance import Case, listed, provenance
from colonview.analysis.telling_sequences import best_and_worst, telling_sequences
from colonview.domain.coverage import Mask, covered, run_edges, true_runs
from colonview.domain.files import Document
from colonview.domain.model_card import TEST
from colonview.domain.prediction import Prediction
from colonview.domain.recording import Recording
from colonview.domain.segments import NO_CLASS
from colonview.domain.spans import FrameRange, Span
from colonview.domain.timetable import Frames

VIEWED = (0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1, 2, 5, 10, 20, 50, 100)
"""Shares of a recording's frames, in percent."""


@dataclass(frozen=True, eq=False)
class Judged(Case):
    truth: Mask
    chances: Chances
    """Like `truth`, for the frames that have both a label and a prediction."""
    efforts: list[float]
    """For each lesion, the percentage of frames viewed, most suspect first, until it shows."""
    found: int
    """The lesions that reach the threshold."""
    false_alarms: int
    wholly_read: bool
    sequences: list[Document]


def judge_recording(
    recording: Recording,
    side: str | None,
    spans: Sequence[Span],
    prediction: Prediction,
    target: str,
    breaks: Frames,
) -> Judged:
    """`spans` are the recording's findings and read ranges."""
    curve, truth = prediction.curve(target), frame_truth(spans, target, recording.frame_count)
    answered = prediction.answered[~np.isnan(curve[prediction.answered])]
    known = answered[truth[answered] != NO_CLASS]
    tops = np.array(
        [
            np.fmax.reduce(np.concatenate([curve[start:stop] for start, stop in sightings]))
            for sightings in _lesions([s for s in spans if s.label == target], recording)
        ]
    )
    tops = tops[~np.isnan(tops)]
    ahead = len(answered) - np.searchsorted(np.sort(curve[answered]), tops)
    threshold = prediction.threshold(target)
    events = find_candidates(curve, threshold, breaks, prediction.stride)
    false = (truth[events.peaks] == NORMAL) & ~events.touching(run_edges(truth == POSITIVE))
    samples = prediction.frames[np.isin(prediction.frames, known)]
    return Judged(
        recording,
        side,
        prediction.coarse,
        truth=truth[known] == POSITIVE,
        chances=curve[known],
        efforts=(100 * ahead / max(1, len(answered))).tolist(),
        found=int((tops >= threshold).sum()),
        false_alarms=int(false.sum()),
        wholly_read=len(known) == len(answered),
        sequences=telling_sequences(
            recording.name, samples, truth, curve, threshold, prediction.stride, breaks
        ),
    )


def by_finding(scores: Mapping[str, Document]) -> Document:
    """The first finding's scores, with those of each under `findings`."""
    return next(iter(scores.values())) | {"findings": dict(scores)}


def finding_evaluation(judged: Sequence[Judged], target: str) -> Document:
    judged = [each for each in judged if len(each.truth)]
    unseen = [each for each in judged if each.side == TEST]
    result = {
        "target": target,
        **pooled_findings(judged),
        "recordings": [_alone(each) for each in judged],
        "sequences": best_and_worst([s for each in judged for s in each.sequences]),
        **provenance(judged),
    }
    if judged and result["auc"] is None:
        result["notes"].append(f"There is no AUC: these recordings have {_lack(result, target)}.")
    if partly := [each.recording.name for each in judged if not each.wholly_read]:
        result["notes"].append(
            f"False alarms count only where someone has read, which is part of {listed(partly)}."
        )
    if 0 < len(unseen) < len(judged):
        result["held_out_only"] = pooled_findings(unseen)
    return result


def cross_validated(folds: Sequence[Sequence[Judged]], target: str) -> Document:
    """Frame scores are means over the folds that have one; lesions are pooled."""
    result = finding_evaluation([each for fold in folds for each in fold], target)
    result |= {"pooled_auc": result["auc"], "folds": list(map(pooled_findings, folds))}
    scored = [fold for fold in result["folds"] if fold["auc"] is not None]
    for number, fold in enumerate(result["folds"], 1):
        if fold["auc"] is None:
            lack = _lack(fold, target)
            result["notes"].append(f"Fold {number} has {lack}, so is left out of the means.")

    def summed_up(statistic: Callable[[list[float]], float]) -> Document:
        rates = [fold["sensitivity_at_specificity"] for fold in scored]
        return {
            **{
                key: float(statistic([fold[key] for fold in scored])) if scored else None
                for key in ("auc", "average_precision")
            },
            "sensitivity_at_specificity": {
                level: float(statistic([each[level] for each in rates])) if scored else None
                for level in result["sensitivity_at_specificity"]
            },
        }

    roc = np.mean([fold["roc"] for fold in scored], 0).round(2).tolist() if scored else []
    return result | summed_up(np.mean) | {"roc": roc, "deviation": summed_up(np.std)}


def pooled_findings(judged: Sequence[Judged]) -> Document:
    efforts = np.array([effort for each in judged for effort in each.efforts])
    truth = np.concatenate([np.empty(0, bool), *(each.truth for each in judged)])
    chances = np.concatenate([np.empty(0, np.float32), *(each.chances for each in judged)])
    alarms = [each.false_alarms for each in judged if not each.truth.all()]
    return finding_scores(truth, chances) | {
        "lesions": len(efforts),
        "lesions_found": sum(each.found for each in judged),
        "lesions_found_at_viewed": {
            f"{share:g}": 100 * float(np.mean(efforts <= share)) for share in VIEWED if len(efforts)
        },
        "false_alarms_per_study": float(np.mean(alarms)) if alarms else None,
    }


def _lesions(spans: Sequence[Span], recording: Recording) -> list[list[FrameRange]]:
    """Each lesion's sightings. Where no span names its lesion, each run, or still, is one."""
    named: dict[str, list[FrameRange]] = {}
    for span in spans:
        named.setdefault(span.lesion, []).append(span.frames)
    nameless = true_runs(covered(named.pop("", ()), recording.frame_count))
    if recording.stills:
        nameless = [FrameRange(n, n + 1) for run in nameless for n in range(*run)]
    return [*named.values(), *([run] for run in nameless)]


def _lack(scores: Document, target: str) -> str:
    return "no normal frames" if scores["positive_frames"] else f"no {target} frames"


def _alone(judged: Judged) -> Document:
    scores = pooled_findings([judged])
    kept = ("auc", "frames", "positive_frames", "lesions", "lesions_found")
    about = {"name": judged.recording.name, "side": judged.side}
    return about | {key: scores[key] for key in kept} | {"false_alarms": judged.false_alarms}
