"""Describing, renaming and removing recordings."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TypedDict

from colonview.domain.errors import ColonviewError
from colonview.domain.recording import Recording
from colonview.domain.timestamps import SECOND
from colonview.services.recordings.proxies import forget_proxies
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
    workspace: Workspace, recording: Recording, name: str, patient: str, centre: str
) -> Recording:
    with workspace.database.transaction():
        stored = {each.id: each for each in workspace.recordings.all()}
        recording, others = stored.pop(recording.id, recording), list(stored.values())
        name = checked_recording_name(name, others)
        changed = replace(
            recording, name=name, patient=patient.strip() or name, centre=centre.strip()
        )
        workspace.recordings.update(changed)
        if changed != recording:  # They stand on its report.
            labels = workspace.labels
            labels.history.note_details(labels.reference_set(recording.id), workspace.author)
    return changed


def remove_recording(workspace: Workspace, recording: Recording) -> None:
    """Forget a recording with its labels, history and predictions. This cannot be undone."""
    workspace.recordings.remove(recording)
    workspace.predictions.remove(recording.id)
    forget_proxies(workspace, recording)


def checked_recording_name(name: str, others: Sequence[Recording]) -> str:
    name = name.strip()
    if not 0 < len(name) <= MAX_NAME_LENGTH:
        raise ColonviewError(f"A recording's name needs from 1 to {MAX_NAME_LENGTH} characters.")
    if any(each.name.casefold() == name.casefold() for each in others):
        raise ColonviewError(f"The project already has a recording called '{name}'.")
    return name
