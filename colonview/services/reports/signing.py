"""Signing a report, which stores it whole; and the report that holds now, signed or not."""

from collections.abc import Mapping
from dataclasses import replace

from colonview.domain.errors import ColonviewError
from colonview.domain.examination import NOTES
from colonview.domain.lesions import DYSPLASIA, HISTOLOGY, LESION
from colonview.domain.questions import Question
from colonview.domain.recording import Recording
from colonview.domain.records import from_json, to_json
from colonview.domain.review_status import REVIEWED, SIGNED
from colonview.domain.scheme import FINDINGS
from colonview.domain.spans import Entries
from colonview.services.labels.history import checked_person
from colonview.services.recordings.clear_view import estimate_if_quick
from colonview.services.reports.contents import Addendum, Report, compose, printing_time
from colonview.services.reports.printout import Printout
from colonview.services.workspace import Workspace


def sign_off(
    workspace: Workspace, recording: Recording, status: str, by: str | None = None
) -> None:
    """Mark it `REVIEWED` or `SIGNED`, which holds until an edit that is no addendum."""
    name = checked_person(workspace.author if by is None else by)
    if name != workspace.author:
        name += f" (login {workspace.author})"
    pictured = None
    if status == SIGNED:  # Other programs must not wait while the pictures are read.
        estimate_if_quick(workspace, recording)
        pictured = _live(workspace, recording).with_pictures(workspace, recording)
    with workspace.database.transaction():
        if status == REVIEWED and workspace.status(recording) == SIGNED:
            raise ColonviewError(f"{recording.name} is already signed.")
        event = workspace.labels.history.close(
            workspace.labels.reference_set(recording.id), name, status
        )
        if pictured:
            printout = _live(workspace, recording)
            printout = printout.with_pictures(workspace, recording, pictured.jpegs or {})
            workspace.signed_reports.add(recording.id, event, to_json(printout))


def report(workspace: Workspace, recording: Recording) -> Report:
    return printout_of(workspace, recording).data


def printout_of(workspace: Workspace, recording: Recording) -> Printout:
    """A signed report is as it was stored, with the addenda that have come since."""
    labels, label_set = workspace.labels, workspace.labels.reference_set(recording.id)
    if workspace.status(recording) != SIGNED:
        estimate_if_quick(workspace, recording)
    with workspace.database.transaction(writing=False):
        if workspace.status(recording) != SIGNED:
            return _live(workspace, recording)
        event = labels.history.since_closing(label_set)[-1].number
        stored = workspace.signed_reports.get(recording.id, event)
        printout = from_json(Printout, stored) if stored else _live(workspace, recording)
        edits = labels.addenda(label_set)
    fields = workspace.procedure(recording.kind).lesion_fields
    signed = {
        (span.first_frame, span.last_frame): span
        for each in (*printout.data.lesions, *printout.data.other_findings)
        for span in each.sightings
    }
    named = [span for _, change in edits for span in change.added]
    named += workspace.spans(recording, FINDINGS) if edits else ()
    firsts = {
        s.lesion: signed.get((s.start, s.last)) for s in sorted(named, key=lambda s: -s.start)
    }
    addenda = []
    for edit, change in edits:
        for key, (_, new) in change.entries.items():
            lesion = None if key == NOTES.key else key.removeprefix(LESION)
            text = _pathology(fields, new or {}) if lesion else new
            seen = firsts.get(lesion) if lesion else None
            addenda.append(
                Addendum(edit.author, edit.time, lesion, text or "Notes withdrawn.", seen)
            )
    return replace(printout, data=replace(printout.data, addenda=addenda, printed=printing_time()))


def changes_since_signing(workspace: Workspace, recording: Recording) -> list[str]:
    """A sentence for each indicator that a new signature would change."""
    signed, rules = report(workspace, recording), workspace.procedure(recording.kind).indicators
    if signed.state != SIGNED:
        return []
    now = compose(workspace, recording).indicators
    return [
        f"{rules[key].title} was signed as {then}, and would now be {now[key]}."
        for key, then in signed.indicators.items()
        if key in now and str(now[key]) != str(then)
    ]


def _pathology(fields: Mapping[str, Question], details: Entries) -> str:
    words = fields[HISTOLOGY.key].words(details.get(HISTOLOGY.key))
    grade = details.get(DYSPLASIA.key)
    return f"{words}; dysplasia: {fields[DYSPLASIA.key].words(grade)}" if grade else words


def _live(workspace: Workspace, recording: Recording) -> Printout:
    procedure = workspace.procedure(recording.kind)
    return Printout.of(compose(workspace, recording), procedure, recording)
