"""What a clinician adds to a recording: particulars, scores, landmark pictures and lesions."""

from collections.abc import Mapping
from dataclasses import replace
from itertools import count

from colonview.domain.errors import ColonviewError
from colonview.domain.lesions import LESION, SITE, Lesion, find_lesions
from colonview.domain.procedure import Procedure
from colonview.domain.questions import parse_answers
from colonview.domain.recording import Recording
from colonview.domain.review_status import REFERENCE
from colonview.domain.scheme import EVENTS, FINDINGS
from colonview.domain.segments import Segments
from colonview.domain.spans import FrameRange, Span
from colonview.services.labels.editing import Edit, Editor
from colonview.services.recordings.catalogue import set_details
from colonview.services.workspace import Workspace


def lesions_of(workspace: Workspace, recording: Recording, reader: str = REFERENCE) -> list[Lesion]:
    findings = workspace.spans(recording, FINDINGS, reader)
    return find_lesions(
        workspace.entries(recording, reader), findings, workspace.scheme(recording.kind)
    )


def suggested_site(procedure: Procedure, track: Segments, frame: int) -> str:
    site = track.at(frame).label.replace("-", " ")
    return site if site in procedure.lesion_fields[SITE.key].choices else ""


def record(editor: Editor, typed: Mapping[str, str]) -> Edit | None:
    """An empty answer removes one."""
    questions = editor.workspace.procedure(editor.recording.kind).questions
    answers = parse_answers(questions, typed)
    now = editor.workspace.entries(editor.recording, editor.reader)
    news = [
        each for each in questions if answers.get(each.key, now.get(each.key)) != now.get(each.key)
    ]
    return editor.alter(f"Record {'; '.join(each.title for each in news)}", (), (), answers)


def record_with_details(editor: Editor, typed: Mapping[str, str]) -> list[str]:
    """As `record`, with the recording's `patient` and `centre` too. Gives what was done."""
    workspace, answers = editor.workspace, dict(typed)
    patient, centre = (
        answers.pop("patient", None),
        answers.pop("centre", answers.pop("center", None)),
    )
    with workspace.database.transaction():
        edit = record(editor, answers)
        now = set_details(workspace, editor.recording, patient=patient, centre=centre)
    done = [edit.words("Done")] if edit else []
    if now != editor.recording:
        done.append(f"{now.name} has patient {now.patient} and centre {now.centre or 'none'}.")
    return done


def place_landmark(editor: Editor, name: str, frame: int) -> Edit | None:
    """Its picture is this frame, in place of any earlier one."""
    workspace = editor.workspace
    label = workspace.scheme(editor.recording.kind).label(name)
    with workspace.database.transaction():
        events = workspace.spans(editor.recording, EVENTS, editor.reader)
        old = [span for span in events if span.label == label.name and span.start == span.last]
        if [span.start for span in old] == [frame]:
            return None
        new = Span(frame, frame + 1, label.name, EVENTS, workspace.author)
        return editor.alter(f"Take frame {frame:,} for {label.title}", old, [new])


def record_lesion(
    editor: Editor, name: str | None, typed: Mapping[str, str], frames: FrameRange | None = None
) -> Edit | None:
    """Describe a lesion, a new one if it has no name, and give it a sighting in the frames.

    Lesions' spans there that nobody has described become its sightings; or else the frames do.
    """
    workspace, recording = editor.workspace, editor.recording
    procedure = workspace.procedure(recording.kind)
    if not ((label := procedure.scheme.main_finding) and label.lesion):
        raise ColonviewError(f"No label of {procedure.kind} is a lesion.")
    answers = parse_answers(procedure.lesion_fields.values(), typed)
    with workspace.database.transaction():
        lesions = lesions_of(workspace, recording, editor.reader)
        if name is None:
            taken = {each.name for each in lesions}
            lesion = Lesion(next(str(n) for n in count(1) if str(n) not in taken), {}, ())
        else:
            lesion = _named(lesions, name)
        details = {key: v for key, v in {**lesion.details, **answers}.items() if v is not None}
        name_of_label = lesion.sightings[0].label if lesion.sightings else label.name
        seen = frames and Span(*frames, name_of_label, FINDINGS, workspace.author)
        old, new = _sightings(lesions, lesion, seen) if seen else ([], [])
        verb = "Add" if name is None else "Add a sighting of" if new else "Describe"
        return editor.alter(
            f"{verb} lesion {lesion.name}", old, new, {LESION + lesion.name: details}
        )


def remove_lesion(editor: Editor, name: str) -> Edit | None:
    with editor.workspace.database.transaction():
        lesion = _named(lesions_of(editor.workspace, editor.recording, editor.reader), name)
        return editor.alter(f"Remove lesion {name}", lesion.sightings, (), {LESION + name: None})


def _named(lesions: list[Lesion], name: str) -> Lesion:
    if found := [each for each in lesions if name and each.name == name]:
        return found[0]
    names = ", ".join(each.name for each in lesions if each.name) or "none"
    raise ColonviewError(f"The recording has no lesion '{name}'; it has {names}.")


def _sightings(lesions: list[Lesion], lesion: Lesion, seen: Span) -> tuple[list[Span], list[Span]]:
    loose = [
        span
        for each in lesions
        for span in each.sightings
        if not each.name and span.start < seen.stop and seen.start < span.stop
    ]
    if loose or any(s.start <= seen.start and seen.stop <= s.stop for s in lesion.sightings):
        return loose, [replace(span, lesion=lesion.name) for span in loose]
    return [], [replace(seen, lesion=lesion.name)]
