"""Recordings as files speak of them."""

from collections.abc import Callable
from functools import partial
from pathlib import PurePosixPath

import numpy as np

from colonview.domain.errors import ColonviewError
from colonview.domain.pictures import VIDEO_SUFFIXES
from colonview.domain.recording import Recording
from colonview.domain.timestamps import Timestamps
from colonview.formats.import_state import Shape
from colonview.formats.ms_tcn import identity
from colonview.formats.numbered import MOST_FRAMES
from colonview.formats.recording_info import RecordingInfo
from colonview.services.recordings.catalogue import checked_recording_name
from colonview.services.workspace import Workspace

_MOST_INVENTED = 100_000_000
"""Frames in all."""


def info_of(workspace: Workspace, recording: Recording) -> RecordingInfo:
    timestamps = workspace.timestamps(recording)
    numbers = workspace.recordings.picture_numbers(recording)
    return RecordingInfo(recording, timestamps, workspace.scheme(recording.kind), numbers)


class RecordingLookup:
    """Each is made once, so that it can be told by identity."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace, self._recordings = workspace, workspace.recordings.all()
        self._made: dict[str, RecordingInfo] = {}
        self.invented: list[RecordingInfo] = []
        """Those that would be added without pictures."""
        self._pseudonyms = workspace.recordings.pseudonyms()

    def of(self, recording: Recording) -> RecordingInfo:
        if recording.name not in self._made:
            self._made[recording.name] = info_of(self._workspace, recording)
        return self._made[recording.name]

    def find(self, typed: str) -> RecordingInfo | None:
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

    def invent(self, typed: str, shape: Shape) -> RecordingInfo:
        if known := self.find(typed):  # Another spelling of it has just been added.
            return known
        total = shape.frame_count + sum(each.recording.frame_count for each in self.invented)
        if shape.frame_count > MOST_FRAMES or total > _MOST_INVENTED:
            raise ColonviewError(
                f"'{typed}' would pass the limit of {MOST_FRAMES:,} frames a recording, or "
                f"{_MOST_INVENTED:,} an import."
            )
        present = {each.kind for each in self._recordings}
        procedure = max(
            map(self._workspace.procedure, self._workspace.kinds()),
            key=lambda p: (sum(bool(p.scheme.find(n)) for n in shape.labels), p.kind in present),
        )
        name = checked_recording_name(_bare(typed), self._recordings)
        timestamps = Timestamps.at_rate(
            shape.frame_count, shape.rate or procedure.frame_rate, bool(shape.rate)
        )
        recording = Recording(
            id=-1 - len(self.invented),
            name=name,
            kind=procedure.kind,
            patient=name,
            centre="",
            parts=(),
            frame_count=shape.frame_count,
            width=0,
            height=0,
            duration=timestamps.duration if timestamps.known else None,
        )
        self._made[name] = RecordingInfo(
            recording, timestamps, procedure.scheme, np.arange(shape.frame_count)
        )
        self._recordings.append(recording)
        self.invented.append(self._made[name])
        return self._made[name]


def _bare(typed: str) -> str:
    file = PurePosixPath(typed.strip().replace("\\", "/"))
    return file.stem if file.suffix.lower() in VIDEO_SUFFIXES else typed.strip()
