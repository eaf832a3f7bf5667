"""Describing, renaming and removing recordings."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TypedDict

from colonview.domain.errors import ColonviewError
from colonview.domain.recording import Recording
from colonview.domain.timestamps import SECOND
from colonview.services.workspace import Workspace

MAX_NAME_LENGTH = 200


class Summary(TypedDict):
    name: str
    kind: str
    stills: bool
    frames: int
    width: int
    height: int
    duration_s: float | None
    patient: str
    centre: str | None
    synthetic: bool
    field: Mapping[str, object] | None
    facts: dict[str, str]
    pseudonym: str
    state: str
    second_readers: list[str]
    labelled_frames: int
    predictions: list[str]
    paths: list[str]


def summary(workspace: Workspace, recording: Recording) -> Summary:
    return {
        "name": recording.name,
        "kind": recording.kind,
        "stills": bool(recording.stills),
        "frames": recording.frame_count,
        "width": recording.width,
        "height": recording.height,
        "duration_s": None if recording.duration is None else recording.duration / SECOND,
        "patient": recording.patient,
        "centre": recording.centre or None,
        "synthetic": recording.synthetic,
        "field": recording.field.described() if recording.field else None,
        "facts": workspace.recordings.facts(recording),
        "pseudonym": workspace.recordings.pseudonyms()[recording.id],
        "state": workspace.status(recording),
        "second_readers": workspace.labels.readers(recording.id),
        "labelled_frames": workspace.segments(recording).labelled_frames,
        "predictions": workspace.predictions.names(recording.id),
        "paths": [str(part.path) for part in recording.parts],
    }


def set_details(
    workspace: Workspace,
    recording: Recording,
    name: str | None = None,
    patient: str | None = None,
    centre: str | None = None,
) -> Recording:
    """None leaves one as it is. With an empty patient, the recording is its own."""
    with workspace.database.transaction():
        stored = {each.id: each for each in workspace.recordings.all()}
        old, others = stored.pop(recording.id, recording), list(stored.values())
        name = old.name if name is None else checked_recording_name(name, others)
        new = replace(old, name=name, centre=old.centre if centre is None else centre.strip())
        if patient is not None:
            new = replace(new, patient=patient.strip() or name, patient_known=bool(patient.strip()))
        if new != old:
            workspace.recordings.update(new)
        if replace(new, patient_known=old.patient_known) != old:  # They stand on its report.
            labels = workspace.labels
            labels.history.note_details(labels.reference_set(recording.id), workspace.author)
    return new


def checked_recording_name(name: str, others: Sequence[Recording]) -> str:
    name = name.strip()
    if not 0 < len(name) <= MAX_NAME_LENGTH:
        raise ColonviewError(f"A recording's name needs from 1 to {MAX_NAME_LENGTH} characters.")
    if any(each.name.casefold() == name.casefold() for each in others):
        raise ColonviewError(f"The project already has a recording called '{name}'.")
    return name
