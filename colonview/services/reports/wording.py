"""A report's data in words, rows and captions, which the PDF and the HTML page both show."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from colonview.domain.examination import NOTES
from colonview.domain.lesions import describe_lesion
from colonview.domain.procedure import Procedure
from colonview.domain.questions import NOT_APPLICABLE, NOT_RECORDED
from colonview.domain.scheme import SEGMENTS
from colonview.domain.timecode import format_time, local_time
from colonview.domain.timestamps import SECOND
from colonview.domain.words import share_of
from colonview.services.reports.contents import Act, Addendum, Report, ReportedLesion

MOST_PICTURES, MOST_LESIONS = 12, 15
"""Of findings, so that a report keeps to two pages. Its JSON form lists them all."""


@dataclass(frozen=True)
class Table:
    head: list[str]
    rows: list[list[str]]


@dataclass(frozen=True)
class Tile:
    frame: int
    title: str
    caption: str


@dataclass(frozen=True, kw_only=True)
class Wording:
    title: str
    subject: str
    state: str
    draft: bool
    warnings: list[str]
    facts: list[tuple[str, str]]
    tables: list[Table]
    landmarks: list[Tile]
    absent: str
    findings_title: str
    lesions: Table
    findings: str
    pictures: list[Tile]
    notes: str
    closing: list[tuple[str, str]]
    addenda: list[tuple[str, str]] = field(default_factory=list)
    notice: str


def wording(data: Report, procedure: Procedure) -> Wording:
    describe = procedure.scheme.describe
    facts = [("Patient", data.patient), ("Recording", data.recording)]
    facts += [(each.title, each.words(data.answers[k])) for k, each in procedure.fields.items()]
    facts.append(("Centre", data.centre or NOT_RECORDED))
    facts.append(("Length", _place(data.frames, data.duration_s, "{:,} frames")))
    absent = [describe(each.label).title for each in data.landmarks if each.frame is None]
    lesions = sorted(data.lesions, key=lambda each: each.name is None)[:MOST_LESIONS]
    head = ["", *(each.title for each in procedure.lesion_fields.values()), "Seen at"]
    return Wording(
        title=f"{procedure.title} report",
        subject=data.patient,
        state=data.state.capitalize() if data.signed_off else "Draft, not signed",
        draft=not data.signed_off,
        warnings=list(_warnings(data, procedure)),
        facts=facts,
        tables=list(_tables(data, procedure)),
        landmarks=list(_landmarks(data, procedure)),
        absent=f"{', '.join(absent)}: {NOT_RECORDED}." if absent else "",
        findings_title=procedure.findings_title,
        lesions=Table(head, [_lesion_row(each, procedure) for each in lesions]),
        findings=" ".join(_findings(data, procedure)),
        pictures=list(_pictures(data, lesions, procedure))[:MOST_PICTURES],
        notes=NOTES.words(data.answers[NOTES.key]),
        closing=list(_closing(data)),
        notice=data.notice,
    )


def as_printed(words: Wording, data: Report) -> Wording:
    """With all that can change once it is signed."""
    addenda = [(_who_and_when(each), _addendum(each)) for each in data.addenda]
    printed = "Printed", local_time(data.printed, zone=True)
    return replace(words, addenda=addenda, closing=[*words.closing, printed])


def _addendum(addendum: Addendum) -> str:
    if not addendum.lesion:
        return addendum.text
    span = addendum.sighting
    seen = f", seen at {_place(span.first_frame, span.start_s)}" if span else ""
    return f"Histology of lesion {addendum.lesion}{seen}: {addendum.text}"


def _place(frame: int, seconds: float | None, otherwise: str = "frame {:,}") -> str:
    return otherwise.format(frame) if seconds is None else format_time(int(seconds) * SECOND)


def _warnings(data: Report, procedure: Procedure) -> Iterator[str]:
    if data.synthetic:
        yield "This is a synthetic recording. It shows no patient."
    if data.predicted_frames:
        share = share_of(data.predicted_frames, data.frames)
        yield f"{share} of the timeline is a prediction that nobody has checked."
    if data.unchecked_frames:
        share = share_of(data.unchecked_frames, data.frames)
        yield f"{share} of the timeline was labelled without being seen."
    if data.unjudged_candidates:
        counts = f"{data.unjudged_candidates:,} of {data.candidates:,}"
        yield f"Nobody has judged {counts} candidates that a model found."
    if procedure.every_frame and data.read_frames < data.frames:
        yield "This is not a full read of the study."
    if data.fault:
        yield data.fault


def _tables(data: Report, procedure: Procedure) -> Iterator[Table]:
    if rules := procedure.indicators:
        rows = [[rules[key].title, str(each), each.basis] for key, each in data.indicators.items()]
        yield Table(["Indicators", "", "Source"], rows)
    if rated := data.preparation:
        adequate = None if rated.adequate is None else "yes" if rated.adequate else "no"
        values = {**rated.regions, "total": rated.total, "adequate": adequate}.items()
        rows = [[key.capitalize(), NOT_RECORDED if v is None else str(v), ""] for key, v in values]
        yield Table([procedure.preparation.title, procedure.preparation.scale, ""], rows)
    if procedure.every_frame:
        rows = [
            ["Marked as read", share_of(data.read_frames, data.frames), ""],
            ["Frames read", f"{data.read_frames:,} of {data.frames:,}", ""],
        ]
        yield Table(["Reading", "", ""], rows)


def _landmarks(data: Report, procedure: Procedure) -> Iterator[Tile]:
    for each in data.landmarks:
        if each.frame is not None:
            label = procedure.scheme.describe(each.label)
            title = f"First {label.title.lower()}" if label.track == SEGMENTS else label.title
            yield Tile(each.frame, title, _place(each.frame, each.time_s))


def _lesion_name(lesion: ReportedLesion, procedure: Procedure) -> str:
    if lesion.name:
        return f"Lesion {lesion.name}"
    return procedure.scheme.describe(lesion.sightings[0].label).title


def _lesion_row(lesion: ReportedLesion, procedure: Procedure) -> list[str]:
    seen = [_place(span.first_frame, span.start_s) for span in lesion.sightings]
    when = f"{seen[0]}, {seen[1]} +{len(seen) - 2}" if len(seen) > 2 else ", ".join(seen)
    details = (each.words(lesion.details[key]) for key, each in procedure.lesion_fields.items())
    return [_lesion_name(lesion, procedure), *details, when or NOT_RECORDED]


def _pictures(data: Report, lesions: list[ReportedLesion], procedure: Procedure) -> Iterator[Tile]:
    """Each lesion, then the longest span of each other finding."""
    for each in lesions:
        if each.frame is not None:
            when = _place(each.sightings[0].first_frame, each.sightings[0].start_s)
            yield Tile(
                each.frame, _lesion_name(each, procedure), describe_lesion(each.details) or when
            )
    for label in map(procedure.scheme.describe, dict.fromkeys(s.label for s in data.findings)):
        if not label.lesion:
            spans = (span for span in data.findings if span.label == label.name)
            span = max(spans, key=lambda span: span.last_frame - span.first_frame)
            middle = (span.first_frame + span.last_frame) // 2
            yield Tile(middle, label.title, _place(span.first_frame, span.start_s))


def _findings(data: Report, procedure: Procedure) -> Iterator[str]:
    describe = procedure.scheme.describe
    if len(data.lesions) > MOST_LESIONS:
        yield f"{len(data.lesions) - MOST_LESIONS:,} more lesions are marked in the recording."
    if procedure.has_lesions and not data.lesions:
        yield "No lesion was marked." if data.lesions_complete else f"Lesions: {NOT_RECORDED}."
    counts = Counter(s.label for s in data.findings if not describe(s.label).lesion)
    counts += Counter(s.label for s in data.events if describe(s.label).intervention)
    marked = ", ".join(f"{describe(name).title} ({count:,})" for name, count in counts.items())
    if not procedure.has_lesions:
        yield f"Marked: {marked or 'none'}."
    elif marked:
        yield f"Also marked: {marked}."


def _closing(data: Report) -> Iterator[tuple[str, str]]:
    if data.signed_off:
        yield f"{data.state.capitalize()} by", _who_and_when(data.signed_off)
    else:
        yield "Signed by", NOT_RECORDED
    yield "Labelled by", ", ".join(data.edited_by) or NOT_RECORDED
    yield "Helped by model", ", ".join(data.models) or NOT_APPLICABLE
    yield "Seen on screen", f"{share_of(data.seen_frames, data.frames)} of the recording"
    shares = (f"{share_of(each.frames, data.frames)} {each.source}" for each in data.sources)
    yield "Source of segments", "; ".join(shares) or NOT_RECORDED
    if data.finding_sources:
        counts = (f"{count:,} {source}" for source, count in data.finding_sources.items())
        yield "Source of findings", "; ".join(counts)
    if data.reopened:
        times = f" ({len(data.reopened)} times in all)" if len(data.reopened) > 1 else ""
        yield "Reopened by", _who_and_when(data.reopened[0]) + times


def _who_and_when(act: Act) -> str:
    return f"{act.author}, {local_time(act.time, zone=True)}"
