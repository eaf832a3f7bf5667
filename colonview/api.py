"""The supported Python API. Frames count from 0, and `first` and `last` are inclusive."""

from collections.abc import Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from colonview.domain.errors import ColonviewError
from colonview.domain.recording import Recording
from colonview.domain.spans import FrameRange, check_frame
from colonview.jobs.status import FINISHED, SITES, Site
from colonview.media.source import Reader
from colonview.services import learning
from colonview.services.backups import open_checked
from colonview.services.editing import Editor
from colonview.services.exporting import Export
from colonview.services.jobs import Jobs
from colonview.services.recordings import Details, add_recordings, summary
from colonview.services.report import report
from colonview.services.workspace import Workspace


def new_project(path: str | PathLike[str]) -> "Project":
    return Project(Workspace.create(Path(path)))


def open_project(path: str | PathLike[str]) -> "Project":
    return Project(open_checked(Path(path)))


class Job:
    """A background job. It carries on if this program ends."""

    def __init__(self, jobs: Jobs, job_id: str) -> None:
        self._jobs = jobs
        self.id = job_id

    @property
    def model(self) -> str:
        """The name of the model, and so of its predictions."""
        return self._jobs.status(self.id).model

    @property
    def state(self) -> str:
        return self._jobs.status(self.id).state

    def wait(self) -> dict[str, Any] | None:
        """Wait for the job to finish, and give its metrics if it has any."""
        status = self._jobs.wait(self.id)
        if status.state != FINISHED:
            raise ColonviewError(status.error or f"Job {self.id} was {status.state}.")
        return status.metrics

    def cancel(self) -> None:
        self._jobs.cancel(self.id)


class Project:
    """An open project, from `open_project` or `new_project`. For use in one thread."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._jobs = Jobs(workspace)
        self._reading: tuple[Recording, Reader] | None = None
        self._jobs.collect()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._stop_reading()
        self._workspace.close()

    def add(
        self,
        path: str | PathLike[str],
        *,
        kind: str = "colonoscopy",
        name: str | None = None,
        patient: str | None = None,
        centre: str = "",
        fps: float | None = None,
        predict: bool = True,
    ) -> list[str]:
        """Add a video, a picture folder or a folder of either, and give the recordings' names."""
        details = Details(kind=kind, name=name, patient=patient, centre=centre, fps=fps)
        result = add_recordings(self._workspace, [Path(path)], details)
        if predict:
            learning.predict_new(self._workspace, result.added)
        if result.skipped:
            raise ColonviewError(" ".join(result.skipped))
        return [each.name for each in result.added + result.present]

    def recordings(self) -> pd.DataFrame:
        workspace = self._workspace
        return pd.DataFrame([summary(workspace, each) for each in workspace.recordings.all()])

    def frame(self, recording: str, number: int) -> NDArray[np.uint8]:
        """One picture as displayed: rows, columns and RGB."""
        found = self._workspace.recording(recording)
        check_frame(number, found.frame_count)
        if self._reading is None or self._reading[0] != found:
            self._stop_reading()
            self._reading = found, self._workspace.reader(found)
        return self._reading[1].read(number)

    def labels(self, recording: str | None = None, *, format: str = "spans") -> pd.DataFrame:
        return self._table(format, recording, None)

    def prediction(
        self, name: str, recording: str | None = None, *, format: str = "frames"
    ) -> pd.DataFrame:
        self._jobs.collect()
        return self._table(format, recording, name)

    def label(self, recording: str, label: str, *, first: int, last: int) -> None:
        count = self._workspace.recording(recording).frame_count
        self._editor(recording).label(label, FrameRange.inclusive(first, last, count))

    def undo(self, recording: str) -> bool:
        """False if there was nothing to undo."""
        return self._editor(recording).undo() is not None

    def redo(self, recording: str) -> bool:
        return self._editor(recording).redo() is not None

    def report(self, recording: str) -> dict[str, Any]:
        """What `colonview report --json` prints for it."""
        self._jobs.collect()
        return report(self._workspace, self._workspace.recording(recording))

    def train(
        self,
        *,
        name: str | None = None,
        settings: Mapping[str, object] | None = None,
        on: Site = "local",
    ) -> Job:
        with self._starting(on) as workspace:
            return Job(self._jobs, learning.start_training(workspace, settings, name=name))

    def predict(
        self, recordings: Sequence[str] = (), *, model: str | None = None, on: Site = "local"
    ) -> Job:
        with self._starting(on) as workspace:
            return Job(self._jobs, learning.start_prediction(workspace, model, recordings))

    def evaluate(
        self, recordings: Sequence[str] = (), *, model: str | None = None, on: Site = "local"
    ) -> Job:
        with self._starting(on) as workspace:
            return Job(self._jobs, learning.start_evaluation(workspace, model, recordings))

    def _starting(self, on: Site) -> Workspace:
        if on not in SITES:
            raise ColonviewError(f"Jobs run on {' or '.join(SITES)}, not on '{on}'.")
        self._jobs.collect()
        workspace = Workspace.open(self._workspace.folder)
        workspace.jobs_on = on
        return workspace

    def _editor(self, recording: str) -> Editor:
        return Editor(self._workspace, self._workspace.recording(recording))

    def _table(self, format: str, recording: str | None, prediction: str | None) -> pd.DataFrame:
        return Export(format, recording, prediction).table(self._workspace)

    def _stop_reading(self) -> None:
        if self._reading:
            self._reading[1].close()
            self._reading = None
