"""Scores together with what they rest on, so that none is taken for more than it is."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from colonview.analysis.intervals import FEWEST_PATIENTS, bootstrap_intervals
from colonview.analysis.segment_scores import Tally, pooled_scores, tally
from colonview.domain.files import Document
from colonview.domain.model_card import TEST, TRAINING, VALIDATION
from colonview.domain.prediction import OUTPUTS, Prediction
from colonview.domain.recording import Recording
from colonview.domain.scheme import Scheme
from colonview.domain.segments import Segments
from colonview.domain.timetable import Frames, Timetable

_MOST_NAMED = 6


@dataclass(frozen=True)
class Scored:
    recording: Recording
    side: str | None
    """The side of the model's split that it was on; None where that is not known."""
    tally: Tally
    outputs: Mapping[str, Tally]
    """Raw and decoded, for a prediction that has both."""
    coarse: bool


def score_recording(
    recording: Recording,
    side: str | None,
    labels: Segments,
    prediction: Prediction,
    scheme: Scheme,
    timetable: Timetable,
    frames: Frames | None = None,
) -> Scored:
    def count(shown: Prediction) -> Tally:
        return tally(labels, shown, scheme, timetable, frames)

    outputs = {name: count(prediction.showing(name)) for name in OUTPUTS if prediction.output}
    main = outputs.get(prediction.output) or count(prediction)
    return Scored(recording, side, main, outputs, prediction.coarse)


def evaluation(scored: Sequence[Scored], scheme: Scheme) -> Document:
    """Pool every recording, and name those that shaped the model."""
    scored = [each for each in scored if each.tally.confusion.any()]
    unseen = [each for each in scored if each.side == TEST]
    named = {
        side: [each.recording.name for each in scored if each.side == side]
        for side in (TRAINING, VALIDATION)
    }
    notes = []
    if named[TRAINING]:
        notes.append(f"Not held out: the model was trained on {listed(named[TRAINING])}.")
    if named[VALIDATION]:
        notes.append(f"Not held out: the model was picked on {listed(named[VALIDATION])}.")
    if 0 < (patients := len({each.recording.patient for each in unseen})) < FEWEST_PATIENTS:
        counted = "1 held-out patient" if patients == 1 else f"{patients} held-out patients"
        notes.append(f"With {counted}, expect the score to vary widely on the next.")
    if coarse := [each.recording.name for each in scored if each.coarse]:
        notes.append(f"Only a first, coarse prediction was at hand for {listed(coarse)}.")
    synthetic = any(each.recording.synthetic for each in scored)
    if synthetic:
        notes.append("A score on synthetic recordings says nothing about real procedures.")
    result = {
        **_scores(scored, scheme),
        "held_out": bool(scored) and len(unseen) == len(scored),
        "trained_on": named[TRAINING],
        "validated_on": named[VALIDATION],
        "synthetic": synthetic,
        "notes": notes,
    }
    if scored and all(each.outputs for each in scored):
        for name in OUTPUTS:
            result[name] = _scores([replace(s, tally=s.outputs[name]) for s in scored], scheme)
    if 0 < len(unseen) < len(scored):
        result["held_out_only"] = pooled_scores([each.tally for each in unseen], scheme)
    return result


def training_outcome(scored: Sequence[Scored], scheme: Scheme) -> Document:
    """The test patients' scores, with the other sides' under their own keys."""
    sides = {
        side: evaluation([each for each in scored if each.side == side], scheme)
        for side in (TRAINING, VALIDATION, TEST)
    }
    outcome = sides.pop(TEST)
    outcome["synthetic"] = any(each.recording.synthetic for each in scored)
    if not outcome["held_out"]:
        outcome["notes"].append(
            "There is no held-out score, because no labelled patient is left to test on. "
            "Label another patient's recording to get one."
        )
    return outcome | {side: scores for side, scores in sides.items() if scores["frames"]}


def listed(names: Sequence[str]) -> str:
    more = f" and {len(names) - _MOST_NAMED} more" if len(names) > _MOST_NAMED else ""
    return ", ".join(names[:_MOST_NAMED]) + more


def _scores(scored: Sequence[Scored], scheme: Scheme) -> Document:
    patients: dict[str, list[Tally]] = {}
    for each in scored:
        patients.setdefault(each.recording.patient, []).append(each.tally)
    return {
        **pooled_scores([each.tally for each in scored], scheme),
        "intervals": bootstrap_intervals(list(patients.values())),
        "recordings": [_alone(each, scheme) for each in scored],
    }


def _alone(scored: Scored, scheme: Scheme) -> Document:
    scores = pooled_scores([scored.tally], scheme)
    del scores["confusion"]
    return {"name": scored.recording.name, "side": scored.side, **scores}
