"""The supported Python API. Frames count from 0, and `first` and `last` are inclusive."""

import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from os import PathLike
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from colonview.domain.errors import ColonviewError
from colonview.domain.job_status import SITES, Site
from colonview.domain.procedure_file import DEFAULT_KIND
from colonview.domain.records import to_json
from colonview.domain.spans import FrameRange, checked_frame, whole
from colonview.services.exchange.exporting import Export
from colonview.services.jobs import learning, predicting
from colonview.services.jobs.running import Jobs
from colonview.services.labels.boxing import place_box
from colonview.services.labels.editing import Editor
from colonview.services.labels.examining import record_with_details
from colonview.services.models.deleting import delete_model
from colonview.services.project.backups import open_checked
from colonview.services.project.erasing import Erasure
from colonview.services.recordings.adding import Details, add_recordings
from colonview.services.recordings.catalogue import summaries
from colonview.services.recordings.pictures import PictureSource
from colonview.services.recordings.removing import remove_recordings
from colonview.services.recordings.similar import USUAL_COUNT, search_for
from colonview.services.recordings.stills import add_stills
from colonview.services.reports.review_progress import next_to_label
from colonview.services.reports.signing import report
from colonview.services.study.agreement import named_raters, study_agreement
from colonview.services.study.details import NewDetails, store_details
from colonview.services.study.merging import Merge
from colonview.services.study.packing import Pack
from colonview.services.study.taking_back import take_back
from colonview.services.workspace import Workspace


def new_project(path: str | PathLike[str]) -> "Project":
    return Project(Workspace.create(Path(path)))


def open_project(path: str | PathLike[str]) -> "Project":
    return Project(open_checked(Path(path)))


class Job:
    """A background job. It carries on, and can be asked about, after its project is closed."""

    def __init__(self, folder: Path, job_id: str) -> None:
        self._folder = folder
        self.id = job_id

    @property
    def model(self) -> str:
        """The name of the model, and so of its predictions."""
        with self._jobs() as jobs:
            return jobs.status(self.id).model

    @property
    def state(self) -> str:
        with self._jobs() as jobs:
            return jobs.status(self.id).state

    def wait(self) -> dict[str, Any] | None:
        """Wait for the job to finish, and give its metrics if it has any."""
        with self._jobs() as jobs:
            metrics: dict[str, Any] | None = to_json(jobs.wait(self.id).finished().metrics)
        return metrics

    def cancel(self) -> None:
        with self._jobs() as jobs:
            jobs.cancel(self.id)

    @contextmanager
    def _jobs(self) -> Iterator[Jobs]:
        with Workspace.open(self._folder) as workspace:
            yield Jobs(workspace)


class Project:
    """An open project, from `open_project` or `new_project`. For use in one thread."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._jobs = Jobs(workspace)
        self._pictures = PictureSource(workspace)
        self._jobs.collect()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._pictures.close()
        self._workspace.close()

    def add(
        self,
        path: str | PathLike[str],
        *,
        kind: str = DEFAULT_KIND,
        name: str | None = None,
        patient: str | None = None,
        centre: str = "",
        fps: float | None = None,
        stills: bool = False,
        predict: bool = True,
        on: Site = "local",
    ) -> list[str]:
        """Add a video, a picture folder or a folder of either, and give the recordings' names.

        With `stills`, it is a folder of single pictures, with a folder for each class.
        If any cannot be read, the others are added before the error is raised.
        """
        details = Details(kind=kind, name=name, patient=patient, centre=centre, fps=fps)
        result = (add_stills if stills else add_recordings)(self._on(on), [Path(path)], details)
        started = predicting.predict_current(self._workspace, result.added if predict else [])
        if started.remark:
            warnings.warn(started.remark, stacklevel=2)
        if result.skipped:
            raise ColonviewError(" ".join(result.skipped))
        return [each.name for each in result.added + result.present]

    def remove(self, recordings: str | Sequence[str]) -> None:
        """With their predictions and features. A backup keeps their labels."""
        self._pictures.close()
        remove_recordings(self._workspace, list(map(self._workspace.recording, _names(recordings))))

    def erase(self, patient: str) -> list[str]:
        """From every file of the project, for good. Gives the models that learnt from them."""
        self._pictures.close()
        (erasure := Erasure(self._workspace, patient)).run()
        return erasure.models

    def delete_model(self, name: str) -> None:
        delete_model(self._workspace, name)

    def recordings(self) -> pd.DataFrame:
        """A row for each, as `colonview list --json` gives them."""
        rows = list(summaries(self._workspace).values())
        return pd.DataFrame(rows, columns=None if rows else ["name", "kind", "frames"])

    def frame(self, recording: str, frame: int) -> NDArray[np.uint8]:
        """One picture as displayed: rows, columns and RGB."""
        found = self._workspace.recording(recording)
        return self._pictures.read(found.parts, checked_frame(frame, found.frame_count))

    def labels(self, recording: str | None = None, *, format: str = "spans") -> pd.DataFrame:
        return self._table(format, recording, None)

    def prediction(
        self, name: str, recording: str | None = None, *, format: str = "frames"
    ) -> pd.DataFrame:
        self._jobs.collect()
        return self._table(format, recording, name)

    def label(
        self, recording: str, label: str, *, first: int, last: int, track: str | None = None
    ) -> None:
        count = self._workspace.recording(recording).frame_count
        self._editor(recording).label(label, FrameRange.inclusive(first, last, count), track)

    def box(
        self,
        recording: str,
        label: str,
        *,
        frame: int,
        box: Sequence[float],
        track_to: int | None = None,
    ) -> None:
        """Draw a box of x, y, width and height, and perhaps follow it to a frame."""
        place_box(self._editor(recording), label, frame, box, track_to)

    def boxes(self, recording: str | None = None) -> pd.DataFrame:
        return self._table("boxes", recording, None)

    def exam(self, recording: str, **answers: object) -> None:
        """What `colonview exam` takes, such as `patient` or `age`. None removes one."""
        typed = {key: "" if value is None else str(value) for key, value in answers.items()}
        record_with_details(self._editor(recording), typed)

    def assign(self, person: str | None, recordings: str | Sequence[str]) -> None:
        found = map(self._workspace.recording, _names(recordings))
        store_details(
            self._workspace, [NewDetails(each, {"assignee": person or ""}) for each in found]
        )

    def pack(
        self,
        person: str,
        out: str | PathLike[str],
        *,
        recordings: str | Sequence[str] = (),
        videos: bool = False,
        blind: bool = False,
    ) -> None:
        """One file of a person's recordings, which opens as a project."""
        self._jobs.collect()
        Pack(person, _names(recordings), videos, blind).write(self._workspace, Path(out))

    def merge(
        self,
        other: str | PathLike[str],
        *,
        leave_out: str | Sequence[str] = (),
        dry_run: bool = False,
    ) -> pd.DataFrame:
        """From a pack or a copy of the project. Gives a row for each recording that has news."""
        wanted = Merge(Path(other), _names(leave_out))
        sheet = wanted.preview(self._workspace) if dry_run else wanted.run(self._workspace)
        return pd.DataFrame(sheet.rows, columns=sheet.columns or ["recording"])

    def take_back(self) -> None:
        """The latest import or merge, whole."""
        self._pictures.close()
        take_back(self._workspace)

    def next_to_label(self, person: str | None = None) -> pd.DataFrame:
        self._jobs.collect()
        rows = next_to_label(self._workspace, person)
        return pd.DataFrame(rows, columns=None if rows else ["recording"])

    def agreement(
        self,
        reader: str | None = None,
        *,
        prediction: str | None = None,
        against: str | None = None,
    ) -> dict[str, Any]:
        """What `colonview agreement --json` prints for the whole study."""
        self._jobs.collect()
        raters = named_raters(self._workspace, reader, prediction, against)
        return dict(to_json(study_agreement(self._workspace, *raters)))

    def accept(self, recording: str, prediction: str) -> bool:
        """Give the unlabelled frames a prediction's segments. False if it has none for them."""
        self._jobs.collect()
        return self._editor(recording).accept_stored(prediction) is not None

    def similar(
        self,
        recording: str,
        frame: int,
        *,
        last: int | None = None,
        at: tuple[float, float] | None = None,
        everywhere: bool = False,
        count: int = USUAL_COUNT,
    ) -> pd.DataFrame:
        """The frames most like a frame, a pixel `at` x and y in it, or a lesion up to `last`."""
        found = self._workspace.recording(recording)
        frames = FrameRange.inclusive(frame, frame if last is None else last, found.frame_count)
        rows = search_for(found, frames, at, everywhere, whole(count, "count")).complete(
            self._on("local")
        )
        return pd.DataFrame(rows, columns=["recording", "frame", "time_s", "picture", "likeness"])

    def undo(self, recording: str) -> bool:
        """False if there was nothing to undo."""
        return self._editor(recording).undo() is not None

    def redo(self, recording: str) -> bool:
        return self._editor(recording).redo() is not None

    def report(self, recording: str) -> dict[str, Any]:
        """What `colonview report --json` prints for it."""
        self._jobs.collect()
        return report(self._workspace, self._workspace.recording(recording)).to_json()

    def train(
        self,
        *,
        name: str | None = None,
        kind: str | None = None,
        settings: Mapping[str, object] | None = None,
        on: Site = "local",
    ) -> Job:
        """`settings` takes all that `--set` does, and `model`, `recipe`, `protocol`, `target`."""
        return self.job(learning.start_training(self._on(on), settings, name=name, kind=kind))

    def predict(
        self, recordings: str | Sequence[str] = (), *, model: str | None = None, on: Site = "local"
    ) -> Job:
        return self.job(predicting.start_prediction(self._on(on), model, _names(recordings)))

    def evaluate(
        self,
        recordings: str | Sequence[str] = (),
        *,
        model: str | None = None,
        target: str | None = None,
        on: Site = "local",
    ) -> Job:
        names = _names(recordings)
        return self.job(predicting.start_evaluation(self._on(on), model, names, target))

    def job(self, job_id: str) -> Job:
        """Any job of the project, whoever started it."""
        return Job(self._workspace.folder, self._jobs.status(job_id).id)

    def _on(self, site: Site) -> Workspace:
        if site not in SITES:
            raise ColonviewError(f"Jobs run on {' or '.join(SITES)}, not on '{site}'.")
        self._jobs.collect()
        self._workspace.jobs_on = site
        return self._workspace

    def _editor(self, recording: str) -> Editor:
        return Editor(self._workspace, self._workspace.recording(recording))

    def _table(self, format: str, recording: str | None, prediction: str | None) -> pd.DataFrame:
        return Export(format, recording, prediction).table(self._workspace)


def _names(recordings: str | Sequence[str]) -> Sequence[str]:
    return [recordings] if isinstance(recordings, str) else recordings
