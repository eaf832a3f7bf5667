"""Recordings as files speak of them."""

import re
from contextlib import suppress
from pathlib import Path

import numpy as np

from colonview.domain.errors import ColonviewError
from colonview.domain.people import patient_key
from colonview.domain.pictures import bare_name, has_folder
from colonview.domain.recording import Recording
from colonview.domain.timestamps import Timestamps
from colonview.formats.import_state import Shape
from colonview.formats.ms_tcn import identity
from colonview.formats.numbered import MOST_FRAMES
from colonview.formats.recording_info import RecordingInfo
from colonview.media.source import file_fingerprint
from colonview.services.recordings.catalogue import checked_recording_name
from colonview.services.workspace import Workspace

_LOCAL_PATH = re.compile(r"([A-Za-z]:)?[/\\]\w")
_MOST_INVENTED = 100_000_000
"""Frames in all."""


def info_of(workspace: Workspace, recording: Recording) -> RecordingInfo:
    timestamps = workspace.timestamps(recording)
    numbers = workspace.recordings.picture_numbers(recording)
    return RecordingInfo(recording, timestamps, workspace.scheme(recording.kind), numbers)


class RecordingLookup:
    """Each is made once, so that it can be told by identity."""

    def __init__(self, workspace: Workspace, chosen: str | None = None) -> None:
        self._workspace, self._recordings = workspace, workspace.recordings.all()
        self._made: dict[str, RecordingInfo] = {}
        self.invented: list[RecordingInfo] = []
        """Those that would be added without pictures."""
        self._pseudonyms = workspace.recordings.pseudonyms()
        self._index: dict[tuple[str, str], dict[int, Recording]] = {}
        for each in self._recordings:
            self._enter(each)
        self.chosen = None if chosen is None else self.of(workspace.recording(chosen))

    def of(self, recording: Recording) -> RecordingInfo:
        if recording.name not in self._made:
            self._made[recording.name] = info_of(self._workspace, recording)
        return self._made[recording.name]

    def find(self, typed: str) -> RecordingInfo | None:
        """By its name, its file's or its pseudonym, with or without a suffix; or by its patient."""
        if len(matches := self.matches(typed)) > 1:
            raise ColonviewError(f"'{typed}' could be {matches[0].name} or {matches[1].name}.")
        return self.of(matches[0]) if matches else None

    def matches(self, typed: str) -> list[Recording]:
        key, bare = patient_key(typed), patient_key(bare_name(typed))
        if found := self._having("exactly", typed) or self._having("name", key):
            return found
        if has_folder(typed):
            return self._at(typed.strip()) or self._having("plainly", identity(key))
        meanings = ("path", _steps(key)[-1]), ("name", bare), ("stem", bare)
        for meaning in (*meanings, ("plainly", identity(bare))):
            if found := self._having(*meaning):
                return found
        theirs = self._having("patient", key)
        return [each for each in theirs if self.chosen and self.chosen.recording == each] or theirs

    def _at(self, typed: str) -> list[Recording]:
        """A file that only ends like one of ours may be another recorder's."""
        steps = _steps(patient_key(typed))
        if found := self._having("path", "/".join(steps)):
            return found
        with suppress(OSError, ValueError):
            # To look at a path on another computer would call that computer.
            if _LOCAL_PATH.match(typed) and Path(typed).is_file():
                return self._having("content", file_fingerprint(Path(typed)))
        tails = (self._having("path", "/".join(steps[n:])) for n in range(len(steps)))
        found = next(filter(None, tails), self._having("name", bare_name(steps[-1])))
        if named := [each for each in found if patient_key(each.name) in steps]:
            return named
        return found if found[1:] else [each for each in found if each.is_named_after(typed)]

    def _having(self, what: str, key: str) -> list[Recording]:
        return list(self._index.get((what, key), {}).values())

    def _enter(self, each: Recording) -> None:
        name = patient_key(each.name)
        keys = [("exactly", each.name), ("name", name), ("plainly", identity(name))]
        keys += [("name", self._pseudonyms.get(each.id, name))]
        keys += [("patient", patient_key(each.patient))] if each.patient_known else []
        for part in each.parts:
            steps = _steps(patient_key(part.path.as_posix()))
            keys += [("path", "/".join(steps[n:])) for n in range(len(steps))]
            keys += [("stem", bare_name(steps[-1])), ("content", part.fingerprint)]
        for key in keys:
            self._index.setdefault(key, {})[each.id] = each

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
        name = checked_recording_name(bare_name(typed), self._recordings)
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
        self._enter(recording)
        self.invented.append(self._made[name])
        return self._made[name]


def _steps(path: str) -> list[str]:
    return [each for each in path.replace("\\", "/").split("/") if each.strip(".")] or [path]
