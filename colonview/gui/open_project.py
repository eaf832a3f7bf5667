"""The project in the window, kept in step with jobs and with other programs' changes."""

from collections.abc import Callable
from contextlib import suppress
from typing import TypeVar

from PySide6.QtCore import QObject, QTimer, Signal

from colonview.domain.errors import ColonviewError
from colonview.domain.model_card import ModelCard
from colonview.domain.recording import Recording
from colonview.gui.errands import Errands
from colonview.jobs.spec import PREDICT, TRAIN
from colonview.jobs.status import JobStatus
from colonview.services.jobs.cluster import chosen_site
from colonview.services.jobs.running import Jobs
from colonview.services.models.starters import all_models
from colonview.services.progress import Progress
from colonview.services.project.backups import back_up_if_due, is_due
from colonview.services.project.bookmark import Bookmark
from colonview.services.workspace import Workspace

Result = TypeVar("Result")
_POLL_MILLISECONDS = 400
_BACKUP_MILLISECONDS = 60_000


class OpenProject(QObject):
    contents_changed = Signal()
    """Any recording or label may differ."""
    predictions_changed = Signal()
    jobs_changed = Signal()
    job_ended = Signal(JobStatus)
    said = Signal(str)

    def __init__(self, workspace: Workspace, errands: Errands, parent: QObject) -> None:
        super().__init__(parent)
        self.workspace = workspace
        self.jobs = Jobs(workspace, patient=False)
        self.recordings: list[Recording] = []
        self.models: list[ModelCard] = []
        self.statuses: dict[str, JobStatus] = {}
        self.errands = errands
        self.bookmark = Bookmark.load(workspace)
        self._announced = set(self.jobs.ids()) - set(self.bookmark.awaited)
        self.is_open = True
        self._revisions: dict[str, object] = {}
        self._timer = QTimer(self, interval=_POLL_MILLISECONDS)
        self._timer.timeout.connect(self._poll)
        self._backing_up = QTimer(self, interval=_BACKUP_MILLISECONDS)
        self._backing_up.timeout.connect(self._back_up)
        self._look()
        self._timer.start()
        self._backing_up.start()

    def close(self) -> None:
        if not self.is_open:
            return
        self.is_open = False
        self._timer.stop()
        self._backing_up.stop()
        self.bookmark.awaited = sorted(self.statuses.keys() - self._announced)
        self.bookmark.save(self.workspace)
        self.workspace.close()

    @property
    def active_jobs(self) -> list[JobStatus]:
        return [status for status in self.statuses.values() if status.active]

    def model(self, name: str | None) -> ModelCard | None:
        return next((card for card in self.models if card.name == name), None)

    def detecting(self, recording: Recording) -> JobStatus | None:
        """A job that will give it candidates."""
        for status in (each for each in self.active_jobs if each.kind in (PREDICT, TRAIN)):
            spec = self.jobs.folder(status.id).spec
            if spec.settings.findings and recording.id in (each.id for each in spec.recordings):
                return status
        return None

    def in_background(
        self,
        title: str,
        work: Callable[[Workspace, Progress], Result],
        done: Callable[[Result], object] = lambda _: None,
        *,
        quiet: bool = False,
    ) -> None:
        """A `quiet` errand leaves the bottom bar to any job that is running."""
        folder = self.workspace.folder

        def errand(progress: Progress) -> Result:
            with Workspace.open(folder) as own:
                own.jobs_on = chosen_site(own)
                return work(own, progress)

        def finish(result: Result) -> None:
            if self.is_open:
                self.refresh()
                done(result)

        self.errands.run(title, errand, finish, quiet)

    def resume(self, job_id: str) -> None:
        def resume(own: Workspace, _: Progress) -> None:
            Jobs(own).resume(job_id, own.jobs_on)
            self._announced.discard(job_id)

        self.in_background("Resuming", resume)

    def reload(self) -> None:
        self.recordings = self.workspace.recordings.all()
        self.contents_changed.emit()

    def catch_up(self) -> None:
        """Reload if another program, or another thread, has written to the database."""
        if self._differs("database", self.workspace.database.outside_revision()):
            self.reload()

    def refresh(self) -> None:
        """Look for changes, and signal those that there are."""
        self._look()
        for job_id, status in self.statuses.items():
            if not status.active and job_id not in self._announced:
                self._announced.add(job_id)
                self.job_ended.emit(status)

    def _look(self) -> None:
        before = self.statuses
        self.statuses = {job_id: self._status(job_id) for job_id in self.jobs.ids()}
        self.catch_up()
        if new_models := self._differs("models", self.workspace.models.revision()):
            self.models = all_models(self.workspace)
        if self._differs("predictions", self.workspace.predictions.revision()):
            self.predictions_changed.emit()
        if new_models or self.statuses != before:
            self.jobs_changed.emit()
        self._announced -= {status.id for status in self.active_jobs}

    def _back_up(self) -> None:
        with suppress(ColonviewError, OSError):
            if is_due(self.workspace):
                self.in_background("Backing up", lambda own, _: back_up_if_due(own), quiet=True)

    def _poll(self) -> None:
        try:
            self.refresh()
        except (ColonviewError, OSError) as error:
            self.said.emit(str(error))

    def _status(self, job_id: str) -> JobStatus:
        known = self.statuses.get(job_id)
        has_news = self._differs(job_id, self.jobs.folder(job_id).revision())
        return known if known and not known.active and not has_news else self.jobs.status(job_id)

    def _differs(self, subject: str, revision: object) -> bool:
        differs = self._revisions.get(subject) != revision
        self._revisions[subject] = revision
        return differs
