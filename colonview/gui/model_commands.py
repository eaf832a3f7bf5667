"""What Retrain, Predict and Evaluate do, and what happens when their jobs end."""

from collections.abc import Callable

from PySide6.QtWidgets import QWidget

from colonview.domain.recording import Recording
from colonview.gui.actions import Actions
from colonview.gui.dialogs.advanced import AdvancedDialog, ask_for_weights
from colonview.gui.dialogs.evaluate import EvaluateDialog
from colonview.gui.review.review import Review
from colonview.gui.widgets import tell
from colonview.jobs.folder import CANCELLED, FAILED, FINISHED, JobStatus
from colonview.jobs.spec import PREDICT, TRAIN
from colonview.services import learning
from colonview.services.jobs import Jobs
from colonview.services.recipes import save_settings, saved_settings
from colonview.services.recordings import Progress
from colonview.services.score_text import headline
from colonview.services.workspace import Workspace


class ModelCommands:
    def __init__(self, view: QWidget, review: Review, actions: Actions) -> None:
        self._view, self._review, self._actions = view, review, actions
        self._project = review.project
        self._project.job_ended.connect(self._announce)

    def handlers(self) -> dict[str, Callable[[], object]]:
        project = self._project
        return {
            "retrain": self.retrain,
            "predict": lambda: self._predict(
                [self._review.recording] if self._review.recording else []
            ),
            "predict_all": lambda: self._predict([]),
            "evaluate": lambda: EvaluateDialog(self._view, project, self._evaluate).open(),
            "cancel_job": self._cancel,
            "advanced": lambda: AdvancedDialog(self._view, project.workspace).open(),
        }

    def retrain(self) -> None:
        project, recording = self._project, self._review.recording
        labelled = recording and learning.scorable_frames(project.workspace, recording)
        kind = recording.kind if recording and labelled else None

        def start(workspace: Workspace, _: Progress) -> str:
            jobs = Jobs(workspace)
            if any(s.active and s.kind == TRAIN for s in map(jobs.status, jobs.ids())):
                return "A model is already being trained. Cancel that to start again."
            learning.start_training(workspace, kind=kind)
            return "Training on the labels as they are now. You can keep working."

        project.in_background("Retrain", start, project.said.emit)

    def _predict(self, recordings: list[Recording]) -> None:
        names = [each.name for each in recordings]
        self._project.in_background(
            "Predict", lambda own, _: learning.start_prediction(own, None, names)
        )

    def _evaluate(self, model: str, names: list[str]) -> None:
        self._project.in_background(
            "Evaluate",
            lambda own, _: learning.start_evaluation(own, model, names),
            lambda _: self._actions["show_models"].trigger(),
        )

    def _cancel(self) -> None:
        for status in self._project.active_jobs[:1]:
            self._project.jobs.cancel(status.id)

    def _announce(self, status: JobStatus) -> None:
        say = self._project.said.emit
        if status.state == FINISHED and status.metrics:
            verb = "is ready" if status.kind == TRAIN else "was evaluated"
            say(f"{status.model} {verb}: {headline(status.metrics)}. More under Models.")
        elif status.state == FINISHED:
            say(" ".join([f"The prediction of {status.model} is ready.", *status.notes]))
        elif status.state == CANCELLED:
            say("Cancelled. The frames encoded so far are kept.")
        else:
            say(f"The job {'failed' if status.state == FAILED else 'was interrupted'}.")
            remedy = status.needs_weights and status.kind == TRAIN
            offer = ("Choose a weights file…", self._retrain_from_file) if remedy else None
            tell(self._view, "The job stopped", status.error, offer)
        if status.state == FINISHED and status.kind in (TRAIN, PREDICT):
            self._review.show_prediction(status.model)

    def _retrain_from_file(self) -> None:
        if path := ask_for_weights(self._view):
            workspace = self._project.workspace
            save_settings(workspace, saved_settings(workspace) | {"encoder": path})
            self.retrain()
