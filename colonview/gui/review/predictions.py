"""The open recording's predictions: the one to correct, and those stacked beneath it."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from colonview.domain.model_card import TEST, TRAINING, VALIDATION
from colonview.domain.prediction import DECODED, RAW, Prediction
from colonview.domain.scheme import SEGMENTS
from colonview.services.models.predictions import preferred_predictions
from colonview.services.models.protocols import patient_sides

if TYPE_CHECKING:
    from colonview.gui.review.review import Review

_STANDING = {
    TRAINING: "The model was trained on this patient, so agreement here proves little.",
    VALIDATION: "This patient helped to pick the model, so is not held out.",
    TEST: "The model has never seen this patient.",
}


class Predictions:
    def __init__(self, review: "Review") -> None:
        self._review, self._project = review, review.project
        self.labels: dict[str, list[str]] = {}
        """What each speaks of. A blind reader has none."""
        self.preferred: dict[str, str] = {}
        """By target, the one to show unless another is chosen."""
        self.names: list[str] = []
        """Those that segment."""
        self.name: str | None = None
        self.first: Prediction | None = None
        self.stacked: list[str] = []
        self.others: dict[str, Prediction] = {}
        """Those of the stacked that cover this recording."""
        self.output: str | None = None
        """Raw or decoded; by default, as each model was set to show."""
        self._wish: str | None = None

    def show(self, names: Sequence[str], output: str | None = None) -> None:
        """The first to correct, and the rest beneath it. With none, the current model's."""
        if scoring := [n for n in names if (card := self._project.model(n)) and card.findings]:
            self._review.suspects.choose(scoring[0])
            return
        self._review.suspects.wish = next(iter(names), ""), ""
        self._wish, self.output = next(iter(names), None), output
        self.stacked = [name for name in names if name != self._wish]
        self._review.reload_predictions()

    def toggle_raw(self) -> None:
        if self.first and self.first.output:
            self.output = DECODED if self.first.output == RAW else RAW
            self._project.said.emit(f"The timeline shows the {self.output} prediction.")
        else:
            self._project.said.emit("Only a model's prediction has a raw form.")
        self._review.reload_predictions()

    def standing(self, name: str | None) -> str:
        """Whether the model behind a prediction has seen this patient."""
        recording = self._review.recording
        if recording is None or (card := self._project.model(name)) is None:
            return "Imported from a file."
        if card.synthetic and not recording.synthetic:
            return "The model learnt from synthetic pictures, so this means nothing here."
        side = card.side_of(recording)
        if card.starter and side == TEST:
            return "Never tested on whole procedures."
        if side == TEST == patient_sides(self._project.workspace).get(recording.patient):
            return "Held out: this patient's labels score the model and never train it."
        return _STANDING[side]

    def reload(self) -> None:
        review, workspace = self._review, self._project.workspace
        self.labels, self.names, self.name, self.first, self.others = {}, [], None, None, {}
        self.preferred = {}
        if (recording := review.recording) is None or review.readers.own:
            return
        stored = workspace.predictions
        self.labels = {n: stored.labels(n, recording.id) for n in stored.names(recording.id)}
        self.names = [
            name
            for name, labels in self.labels.items()
            if any(review.scheme.describe(label).track == SEGMENTS for label in labels)
        ]
        self.preferred = preferred_predictions(workspace, recording)
        wishes = self._wish, self.preferred.get("")
        self.name = next((wish for wish in wishes if wish in self.names), None)
        self.others = {
            name: found.showing(self.output or found.output)
            for name in (self.name or "", *self.stacked)
            if name in self.names
            and (found := stored.load(name, recording.id))
            and found.frame_count == recording.frame_count
        }
        self.first = self.others.pop(self.name or "", None)
