"""What a recording's report says, as plain data. `pages` lays it out."""

from collections.abc import Sequence
from datetime import datetime

from colonview.analysis.indicators import BOTH, PREDICTION, Course
from colonview.domain import examination
from colonview.domain.coverage import read_frames
from colonview.domain.files import Document
from colonview.domain.lesions import LESION_QUESTIONS
from colonview.domain.recording import Recording
from colonview.domain.scheme import CAPSULE, EVENTS, FINDINGS, READ, SEGMENTS, Scheme
from colonview.domain.spans import Entries, Span
from colonview.domain.timetable import SECOND, Timetable
from colonview.services.labels.examining import lesions_of
from colonview.services.labels.history import history
from colonview.services.reports.standing import course_of, indicators_of, usual_prediction
from colonview.services.workspace import Workspace
from colonview.store.history import DONE, REOPENED, Event

NOTICE = "Made with colonview, which is a research tool and not a medical device."


def report(workspace: Workspace, recording: Recording) -> Document:
    """One that is reviewed or signed rests on labels alone, so no later model can change it."""
    recording.check_is_examination()
    scheme, timetable = workspace.scheme(recording.kind), workspace.recordings.timetable(recording)
    with workspace.database.transaction(writing=False):
        stage, entries = workspace.stage(recording), workspace.entries(recording)
        guess = None if stage in DONE else usual_prediction(workspace, recording)
        course = course_of(workspace, recording, guess and guess[1])
        indicators = indicators_of(workspace, recording, course)
        findings, events, read = (workspace.spans(recording, t) for t in (FINDINGS, EVENTS, READ))
        lesions, happened = lesions_of(workspace, recording), history(workspace, recording)
        labels = workspace.segments(recording)
    clock = _Clock(timetable, recording.capture_times)
    leaning = [guess[0]] if guess and course.basis in (PREDICTION, BOTH) else []
    return {
        **{key: each.value for key, each in indicators.items()},
        "basis": {key: each.basis or each.lack for key, each in indicators.items()},
        "segments_s": {name: course.time_in(name).value for name in scheme.classes},
        "recording": recording.name,
        "kind": recording.kind,
        "patient": recording.patient,
        "centre": recording.centre or None,
        "frames": recording.frame_count,
        "duration_s": clock.at(recording.frame_count),
        "synthetic": recording.synthetic,
        "fault": workspace.recordings.facts(recording).get("fault"),
        **{
            each.key: entries.get(each.key)
            for each in (*examination.PARTICULARS, examination.NOTES)
        },
        "bbps": None if recording.kind == CAPSULE else _bbps(entries),
        "landmarks": _landmarks(recording, scheme, course, events, clock),
        "lesions": [
            {"name": each.name or None, "frame": each.frame}
            | {question.key: each.details.get(question.key) for question in LESION_QUESTIONS}
            | {"sightings": [clock.of(span) for span in each.sightings]}
            for each in lesions
        ],
        "lesions_complete": stage in DONE or examination.LESIONS_LISTED in entries,
        "segments": [clock.of(span) for span in course.track.spans],
        "predicted_frames": course.track.labelled_frames - labels.labelled_frames,
        "findings": [clock.of(span) for span in findings],
        "events": [clock.of(span) for span in events],
        "read_frames": int(read_frames(read, recording.frame_count).sum()),
        "state": stage,
        "signed_off": _event(happened[0]) if stage in DONE else None,
        "reopened": [_event(each) for each in happened if each.action == REOPENED],
        "edited_by": sorted({each.author for each in happened if each.edit}),
        "models": sorted({*examination.helpers(entries), *leaning}),
        "printed": datetime.now().astimezone().isoformat(timespec="seconds"),
        "notice": NOTICE,
    }


class _Clock:
    def __init__(self, timetable: Timetable, known: bool) -> None:
        self._timetable, self._known = timetable, known

    def at(self, frame: int) -> float | None:
        return round(self._timetable.time_of(frame) / SECOND, 3) if self._known else None

    def of(self, span: Span) -> Document:
        frames = {"label": span.label, "first_frame": span.start, "last_frame": span.last}
        return frames | {"start_s": self.at(span.start), "end_s": self.at(span.stop)}


def _bbps(entries: Entries) -> Document:
    return {key.removeprefix("bbps_"): entries.get(key) for key in examination.BBPS_REGIONS} | {
        "total": examination.bbps_total(entries),
        "adequate": examination.adequate_preparation(entries),
    }


def landmark_frame(events: Sequence[Span], name: str) -> int | None:
    """A picture that was taken for it; failing that, the middle of its first span."""
    spans = [span for span in events if span.label == name]
    span = min(spans, key=lambda span: span.start != span.last, default=None)
    return span.middle if span else None


def _landmarks(
    recording: Recording, scheme: Scheme, course: Course, events: Sequence[Span], clock: _Clock
) -> list[Document]:
    frames = {label.name: landmark_frame(events, label.name) for label in scheme.landmarks}
    if recording.kind == CAPSULE:
        firsts = {span.label: span.start for span in reversed(course.track.spans)}
        # The first picture of the mouth can show a face.
        organs = [label.name for label in scheme.on_track(SEGMENTS) if label.scored][1:]
        frames = {name: firsts.get(name) for name in organs} | frames
    return [
        {"label": name, "frame": frame, "time_s": None if frame is None else clock.at(frame)}
        for name, frame in frames.items()
    ]


def _event(event: Event) -> Document:
    return {"author": event.author, "time": event.time}
