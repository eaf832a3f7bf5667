"""A finding's probability over the open recording, its threshold, and the candidates above it."""

from typing import TYPE_CHECKING

import numpy as np
from PySide6.QtCore import QObject, Signal

from colonview.analysis.candidates import Chances, find_candidates
from colonview.analysis.finding_scores import thresholds_of
from colonview.domain.prediction import SPECIFICITIES, Prediction
from colonview.domain.scheme import FINDINGS, POLYP, READ, SEGMENTS
from colonview.domain.span_track import SpanTrack
from colonview.services.models.current import current_models
from colonview.services.reports.standing import threshold_setting

if TYPE_CHECKING:
    from colonview.gui.review.review import Review

OPEN, CONFIRMED, CLEARED = range(3)
_NO_CURVE = np.empty(0, np.float32)


class Suspects(QObject):
    changed = Signal()
    """The curve or the candidates are others."""
    judged = Signal()

    def __init__(self, review: "Review") -> None:
        super().__init__(review)
        self._review = review
        self.choices: list[tuple[str, str]] = []
        """Each prediction's name with each finding that it scores."""
        self.name, self.target = "", POLYP
        self.prediction: Prediction | None = None
        self.curve: Chances = _NO_CURVE
        self.threshold = 0.5
        self._breaks = np.empty(0, np.int64)
        self.candidates = find_candidates(self.curve, 1, self._breaks)
        self.states = np.empty(0, np.int8)
        """Follows from the labels, so that undo and hand edits count too."""
        self.wish: tuple[str, str | None] = "", None

    def choose(self, name: str, target: str | None = None) -> None:
        self.wish = name, target
        self.reload()

    def reload(self) -> None:
        review, workspace = self._review, self._review.project.workspace
        recording, self.prediction, self.curve = review.recording, None, _NO_CURVE
        self.choices = [
            (name, label)
            for name, labels in review.predictions.labels.items()
            for label in labels
            if review.scheme.describe(label).track not in (SEGMENTS, READ)
        ]
        current = [card.name for card in current_models(workspace)]
        name, target = self.wish
        self.name, self.target = min(
            self.choices,
            key=lambda c: (c[0] != name, c[1] != target, c[0] not in current, c[1] != POLYP),
            default=("", POLYP),
        )
        found = workspace.predictions.load(self.name, recording.id) if recording else None
        if recording and found and found.frame_count == recording.frame_count:
            self.prediction, self.curve = found, found.curve(self.target)
            self._breaks = workspace.recordings.breaks(recording)
            self.threshold = workspace.database.setting(self._key, found.threshold)
        self._find()

    def set_threshold(self, threshold: float) -> None:
        self._review.project.workspace.database.set_setting(self._key, threshold)
        self.threshold = threshold
        self._find()

    def thresholds(self) -> tuple[dict[float, float], str]:
        """By specificity, with the normal frames on which they were measured."""
        review, prediction = self._review, self.prediction
        if prediction is None:
            return {}, ""
        values, source = prediction.thresholds, "the validation patients"
        if not len(values):
            labelled = self._track.mask_of(self.target)
            normal = review.tracks[READ].mask & ~labelled & ~np.isnan(self.curve)
            values, source = thresholds_of(self.curve[normal]), "this recording's read frames"
        return dict(zip(SPECIFICITIES, values.tolist(), strict=False)), source

    def next_open(self, after: int | None, direction: int = 1) -> int | None:
        """Round the end if need be."""
        waiting = np.flatnonzero(self.states == OPEN)[::direction]
        beyond = waiting if after is None else waiting[(waiting - after) * direction > 0]
        return next((int(each[0]) for each in (beyond, waiting) if len(each)), None)

    def follow_labels(self) -> None:
        candidates = self.candidates
        cleared = self._review.tracks[READ].mask[candidates.peaks]
        confirmed = candidates.touching(self._track.edges_of(self.target))
        self.states = np.where(confirmed, CONFIRMED, CLEARED * cleared)
        self.judged.emit()

    @property
    def _key(self) -> str:
        return threshold_setting(self.name, self.target)

    @property
    def _track(self) -> SpanTrack:
        tracks = self._review.tracks
        return tracks.get(self._review.scheme.describe(self.target).track, tracks[FINDINGS])

    def _find(self) -> None:
        stride = self.prediction.stride if self.prediction else 1
        self.candidates = find_candidates(self.curve, self.threshold, self._breaks, stride)
        self._review.player.suspect = self.curve >= self.threshold if self.prediction else None
        self.states = np.zeros(len(self.candidates), np.int8)
        self.changed.emit()
        self.follow_labels()
