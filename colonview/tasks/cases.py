"""Recordings whose predictions are set against their labels, and the source of such scores."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import TypedDict

from colonview.domain.recording import Recording
from colonview.domain.scheme import Scheme
from colonview.domain.scores import Evaluation
from colonview.domain.spans import Span
from colonview.domain.splits import SPLITS, TEST, TRAINING, VALIDATION
from colonview.domain.timestamps import Frames, Timestamps
from colonview.domain.words import counted, listed

FEWEST_PATIENTS = 5
"""For an interval, or for a score to need no caution."""


@dataclass(frozen=True, kw_only=True, eq=False)
class Truth:
    """All that is known of a recording when a prediction is scored."""

    recording: Recording
    split: str | None
    """In the model's training; None where that is not known."""
    spans: Sequence[Span]
    scheme: Scheme
    timestamps: Timestamps
    breaks: Frames
    samples_only: bool = False
    """Whether only the frames that a model saw count, as in the ColonTCN paper."""


@dataclass(frozen=True, eq=False)
class Case:
    """What one recording adds to a score. Each task has its own kind."""

    recording: Recording
    split: str | None
    coarse: bool


class Provenance(TypedDict):
    held_out: bool
    trained_on: list[str]
    validated_on: list[str]
    synthetic: bool
    notes: list[str]


def provenance(cases: Sequence[Case]) -> Provenance:
    """Names the recordings that shaped the model."""
    unseen = [each for each in cases if each.split == TEST]
    named = {
        split: [each.recording.name for each in cases if each.split == split]
        for split in (TRAINING, VALIDATION)
    }
    notes = []
    if named[TRAINING]:
        notes.append(f"Not held out: the model was trained on {listed(named[TRAINING])}.")
    if named[VALIDATION]:
        notes.append(f"Not held out: the model was validated on {listed(named[VALIDATION])}.")
    if 0 < (patients := len({each.recording.patient for each in unseen})) < FEWEST_PATIENTS:
        few = counted(patients, "held-out patient")
        notes.append(f"With {few}, expect the score to vary widely on the next.")
    if coarse := [each.recording.name for each in cases if each.coarse]:
        notes.append(f"Only a first, coarse prediction was at hand for {listed(coarse)}.")
    synthetic = any(each.recording.synthetic for each in cases)
    if synthetic:
        notes.append("A score on synthetic recordings says nothing about real procedures.")
    return {
        "held_out": bool(cases) and len(unseen) == len(cases),
        "trained_on": named[TRAINING],
        "validated_on": named[VALIDATION],
        "synthetic": synthetic,
        "notes": notes,
    }


def training_outcome(
    cases: Sequence[Case], evaluate: Callable[[Sequence[Case]], Evaluation]
) -> Evaluation:
    """The test patients' scores, with those of the other splits inside."""
    training, validation, test = (evaluate([c for c in cases if c.split == s]) for s in SPLITS)
    lack = (
        "There is no held-out score, because no labelled patient is left to test on. "
        "Label another patient's recording to get one."
    )
    return replace(
        test,
        synthetic=any(each.recording.synthetic for each in cases),
        notes=test.notes if test.held_out else [*test.notes, lack],
        training=training if training.frames else None,
        validation=validation if validation.frames else None,
    )
