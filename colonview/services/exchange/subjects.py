"""Recordings as files speak of them."""

from collections.abc import Callable
from functools import partial
from pathlib import PurePosixPath

import numpy as np

from colonview.domain.errors import ColonviewError
from colonview.domain.recording import Recording
from colonview.domain.scheme import KINDS
from colonview.domain.timetable import Timetable
from colonview.formats.intake import Shape
from colonview.formats.ms_tcn import identity
from colonview.formats.numbered import MOST_FRAMES
from colonview.formats.subject import Subject
from colonview.media.source import VIDEO_SUFFIXES
from colonview.services.recordings.adding import NOMINAL_RATES
from colonview.services.recordings.catalogue import checked_recording_name
from colonview.services.workspace import Workspace

_MOST_INVENTED = 100_000_000
"""Frames in all."""


def subject_of(workspace: Workspace, recording: Recording) -> Subject:
    timetable = workspace.recordings.timetable(recording)
    numbers = workspace.recordings.picture_numbers(recording)
    return Subject(recording, timetable, workspace.scheme(recording.kind), numbers)


class Subjects:
    """Each is made once, so that it can be told by identity."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace, self._recordings = workspace, workspace.recordings.all()
        self._made: dict[str, Subject] = {}
        self.invented: list[Subject] = []
        """Those that would be added without pictures."""
        self._pseudonyms = workspace.recordings.pseudonyms()

    def of(self, recording: Recording) -> Subject:
        if recording.name not in self._made:
            self._made[recording.name] = subject_of(self._workspace, recording)
        return self._made[recording.name]

    def find(self, typed: str) -> Subject | None:
        """By its name, its file's or its pseudonym, with or without a folder and a suffix."""
        bare, folders = _bare(typed).casefold(), typed.casefold().replace("\\", "/").split("/")

        def lies_at(each: Recording, depth: int) -> bool:
            paths = (part.path.as_posix().casefold().split("/") for part in each.parts)
            return any(path[-depth:] == folders[-depth:] for path in paths)

        meanings: tuple[Callable[[Recording], bool], ...] = (
            lambda each: each.name == typed,
            lambda each: each.name.casefold() == typed.casefold(),
            *(partial(lies_at, depth=depth) for depth in range(len(folders), 0, -1)),
            lambda each: bare in (each.name.casefold(), self._pseudonyms.get(each.id)),
            lambda each: bare in (_bare(part.path.name).casefold() for part in each.parts),
            lambda each: identity(bare) == identity(each.name.casefold()),
        )
        for meant in meanings:
            if len(matches := list(filter(meant, self._recordings))) == 1:
                return self.of(matches[0])
            if matches:
                raise ColonviewError(f"'{typed}' could be {matches[0].name} or {matches[1].name}.")
        return None

    def invent(self, typed: str, shape: Shape) -> Subject:
        if known := self.find(typed):  # Another spelling of it has just been added.
            return known
        total = shape.frame_count + sum(each.recording.frame_count for each in self.invented)
        if shape.frame_count > MOST_FRAMES or total > _MOST_INVENTED:
            raise ColonviewError(
                f"'{typed}' would pass the limit of {MOST_FRAMES:,} frames a recording, or "
                f"{_MOST_INVENTED:,} an import."
            )
        schemes = {kind: self._workspace.scheme(kind) for kind in KINDS}
        kind = max(KINDS, key=lambda kind: sum(bool(schemes[kind].find(n)) for n in shape.labels))
        name = checked_recording_name(_bare(typed), self._recordings)
        timetable = Timetable.at_rate(
            shape.frame_count, shape.rate or NOMINAL_RATES[kind], bool(shape.rate)
        )
        recording = Recording(
            id=-1 - len(self.invented),
            name=name,
            kind=kind,
            patient=name,
            centre="",
            parts=(),
            frame_count=shape.frame_count,
            width=0,
            height=0,
            duration=timetable.duration if timetable.known else None,
        )
        self._made[name] = Subject(
            recording, timetable, schemes[kind], np.arange(shape.frame_count)
        )
        self._recordings.append(recording)
        self.invented.append(self._made[name])
        return self._made[name]


def _bare(typed: str) -> str:
    file = PurePosixPath(typed.strip().replace("\\", "/"))
    return file.stem if file.suffix.lower() in VIDEO_SUFFIXES else typed.strip()
