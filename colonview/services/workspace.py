"""An open project: its folder, and the stores inside it."""

import getpass
import os
from functools import cached_property
from pathlib import Path
from types import TracebackType
from typing import Self

from colonview.domain.errors import ColonviewError, DamagedProjectError
from colonview.domain.job_status import LOCAL
from colonview.domain.lesions import Box
from colonview.domain.procedure import Procedure
from colonview.domain.recording import Recording
from colonview.domain.review_status import REFERENCE
from colonview.domain.scheme import SEGMENTS, TRACKS, Scheme
from colonview.domain.segments import Segments
from colonview.domain.spans import Entries, FrameRange, Span
from colonview.domain.timestamps import Frames, Timestamps
from colonview.domain.words import listed
from colonview.media.opening import open_reader
from colonview.media.source import Reader
from colonview.store.boxes import BoxStore
from colonview.store.database import BACKUPS, Database
from colonview.store.encoders import EncoderStore
from colonview.store.labels import LabelStore
from colonview.store.models import ModelStore
from colonview.store.predictions import PredictionStore
from colonview.store.procedures import ProcedureStore
from colonview.store.recordings import RecordingStore
from colonview.store.signed_reports import SignedReportStore
from colonview.store.viewing import ViewingStore

DATABASE_FILE = "project.sqlite"


def is_project(path: Path) -> bool:
    return (path / DATABASE_FILE).is_file() or (path.name == DATABASE_FILE and path.is_file())


class Workspace:
    """For one thread. Another thread, or process, opens its own on the same folder."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder.resolve()
        self.cache = self.folder / "cache"
        self.procedures = ProcedureStore(self.folder)
        self.database = Database(self.folder / DATABASE_FILE)
        self.recordings = RecordingStore(self.database)
        self.labels = LabelStore(self.database)
        self.boxes = BoxStore(self.database)
        self.predictions = PredictionStore(self.folder / "predictions")
        self.models = ModelStore(self.folder / "models")
        self.encoders = EncoderStore(self.folder / "encoders")
        self.viewing = ViewingStore(self.database)
        self.signed_reports = SignedReportStore(self.database)
        self.jobs_on = LOCAL
        """Where the jobs that it starts will run."""

    @classmethod
    def create(cls, folder: Path) -> Self:
        if is_project(folder):
            raise ColonviewError(f"{folder} is already a project.")
        folder.mkdir(parents=True, exist_ok=True)
        return cls(folder)

    @classmethod
    def open(cls, path: Path) -> Self:
        if not is_project(path):
            if any(path.glob(f"{BACKUPS}/*.sqlite")):
                raise DamagedProjectError(
                    f"{path} has lost its database; 'colonview restore' brings back a backup."
                )
            raise ColonviewError(f"{path} is not a project; 'colonview new' makes one.")
        return cls(path if path.is_dir() else path.parent)

    @classmethod
    def open_or_create(cls, folder: Path) -> Self:
        return cls.open(folder) if is_project(folder) else cls.create(folder)

    def close(self) -> None:
        self.database.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: type[BaseException] | BaseException | TracebackType | None) -> None:
        self.close()

    @cached_property
    def author(self) -> str:
        return os.environ.get("COLONVIEW_AUTHOR") or getpass.getuser()

    def all_recordings(self) -> list[Recording]:
        return self.recordings.all()

    def recording(self, name: str) -> Recording:
        """By its name; failing that, in any letter case, and with or without a file's suffix."""
        recordings = self.recordings.all()
        typed = name.strip().casefold()
        for matches in (
            [each for each in recordings if each.name == name],
            [each for each in recordings if each.name.casefold() == typed],
            [each for each in recordings if typed in (p.path.name.casefold() for p in each.parts)],
        ):
            if len(matches) == 1:
                return matches[0]
        known = listed([each.name for each in recordings]) or "none yet"
        raise ColonviewError(f"The project has no recording '{name}'; it has {known}.")

    def check_writable(self, path: Path) -> None:
        """Refuse to let an export replace anything that the project rests on."""
        parts, file = [p for each in self.recordings.all() for p in each.parts], path.resolve()
        precious = {self.folder / DATABASE_FILE, *(part.path for part in parts)}
        among_stills = file.exists() and any(
            part.path / still.name == file for part in parts for still in part.stills
        )
        if path.is_dir() or file in precious or among_stills:
            raise ColonviewError(
                f"{path} is a folder, a recording or the project; name a new file."
            )

    def guard_signatures(self) -> None:
        """From now on, an edit that would take one away raises `SignedError`."""
        self.labels.history.guarded = True

    @property
    def unsigned_here(self) -> list[str]:
        """The recordings whose signatures it has taken away."""
        return self.labels.history.unsigned

    def kinds(self) -> list[str]:
        return self.procedures.kinds()

    def procedure(self, kind: str) -> Procedure:
        return self.procedures.get(kind)

    def scheme(self, kind: str) -> Scheme:
        return self.procedure(kind).scheme

    def timestamps(self, recording: Recording) -> Timestamps:
        return self.recordings.timestamps(recording)

    def spans(self, recording: Recording, track: str, reader: str = REFERENCE) -> tuple[Span, ...]:
        return self.labels.spans(self.labels.set_of(recording.id, reader), track)

    def labels_at(self, recording: Recording, frame: int, reader: str = REFERENCE) -> list[Span]:
        label_set, frames = (
            self.labels.set_of(recording.id, reader) or 0,
            FrameRange(frame, frame + 1),
        )
        return [span for t in TRACKS for span in self.labels.spans_in(label_set, t, frames)]

    def boxes_at(self, recording: Recording, frame: int) -> list[Box]:
        return self.boxes.at(recording.id, frame)

    def breaks(self, recording: Recording) -> Frames:
        """The frames that do not follow on from the one before."""
        return self.recordings.breaks(recording)

    def segments(self, recording: Recording, reader: str = REFERENCE) -> Segments:
        return Segments(recording.frame_count, self.spans(recording, SEGMENTS, reader))

    def entries(self, recording: Recording, reader: str = REFERENCE) -> Entries:
        return self.labels.entries(self.labels.set_of(recording.id, reader))

    def status(self, recording: Recording) -> str:
        """New, in progress, reviewed or signed."""
        return self.labels.history.status(self.labels.set_of(recording.id, REFERENCE) or 0)

    def reader(self, recording: Recording) -> Reader:
        return open_reader(recording.parts, self.cache)
