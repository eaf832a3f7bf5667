"""How far a recording has got: the prediction that stands in for its labels, and what is left."""

from dataclasses import dataclass, replace

from colonview.analysis.candidates import find_candidates
from colonview.analysis.checking import Checklist
from colonview.analysis.indicators import Course, Indicator
from colonview.domain.coverage import covered
from colonview.domain.examination import bbps_total
from colonview.domain.prediction import Prediction
from colonview.domain.recording import Recording
from colonview.domain.scheme import CAPSULE, EVENTS, FINDINGS, POLYP, READ, SEGMENTS
from colonview.domain.span_track import SpanTrack
from colonview.services.labels.examining import lesions_of
from colonview.services.labels.second_reading import SecondOpinion
from colonview.services.models.current import current_models
from colonview.services.workspace import Workspace
from colonview.store.history import DONE, STAGES


def usual_prediction(
    workspace: Workspace, recording: Recording, target: str = ""
) -> tuple[str, Prediction] | None:
    """Of the segments, or of a finding: the current model's, or else the latest."""
    store, scheme = workspace.predictions, workspace.scheme(recording.kind)
    if not (names := store.names(recording.id)):
        return None
    current = [card.name for card in current_models(workspace, recording.kind)]
    for name in sorted(names, key=lambda name: name not in current):
        labels = map(scheme.describe, store.labels(name, recording.id))
        if any(each.name == target if target else each.track == SEGMENTS for each in labels):
            found = store.load(name, recording.id)
            return (name, found) if found and found.frame_count == recording.frame_count else None
    return None


def course_of(workspace: Workspace, recording: Recording, prediction: Prediction | None) -> Course:
    timetable = replace(workspace.recordings.timetable(recording), known=recording.capture_times)
    predicted = prediction.segments if prediction else None
    return Course(
        workspace.segments(recording), predicted, workspace.scheme(recording.kind), timetable
    )


def indicators_of(
    workspace: Workspace, recording: Recording, course: Course
) -> dict[str, Indicator]:
    if recording.kind == CAPSULE:
        return course.capsule()
    return course.colonoscopy(workspace.spans(recording, EVENTS))


def threshold_setting(name: str, target: str) -> str:
    return f"threshold.{target}.{name}"


@dataclass(frozen=True)
class Need:
    stage: str
    bare: bool
    """Whether some frames have neither a label nor a prediction."""
    steps: int
    candidates: int
    disagreements: int

    @property
    def places(self) -> int:
        return self.steps + self.candidates + self.disagreements

    @property
    def urgency(self) -> tuple[object, ...]:
        """The neediest sorts first."""
        if self.stage in DONE:
            return True, not self.disagreements, STAGES.index(self.stage)
        return False, not self.bare, -self.places


def need_of(workspace: Workspace, recording: Recording) -> Need:
    labels, steps = workspace.segments(recording), 0
    if labels.gaps and (found := usual_prediction(workspace, recording)):
        scheme, timetable = (
            workspace.scheme(recording.kind),
            workspace.recordings.timetable(recording),
        )
        checklist = Checklist(labels, found[1], scheme, timetable)
        labels, steps = checklist.draft, len(checklist.steps)
    readers = workspace.labels.readers(recording.id)
    return Need(
        workspace.stage(recording),
        bool(labels.gaps) and recording.kind != CAPSULE,
        steps,
        _open_candidates(workspace, recording),
        sum(len(SecondOpinion(workspace, recording, each).unsettled) for each in readers),
    )


def loose_ends(workspace: Workspace, recording: Recording) -> list[str]:
    """What someone who signs should know, a sentence each."""
    need, ends = need_of(workspace, recording), []
    if workspace.segments(recording).gaps:
        ends.append("Some frames have no label, and a signed report uses no prediction.")
    counts = {
        "Places not checked": need.steps,
        "Polyp candidates not judged": need.candidates,
        "Lesions with no sighting": sum(not n.sightings for n in lesions_of(workspace, recording)),
        "Disagreements not settled": need.disagreements,
    }
    ends += [f"{what}: {count:,}." for what, count in counts.items() if count]
    if recording.kind == CAPSULE:
        whole = covered(workspace.spans(recording, READ), recording.frame_count).all()
        return ends + ["Not every frame is marked as read."] * (not whole)
    return ends + ["BBPS is not recorded."] * (bbps_total(workspace.entries(recording)) is None)


def _open_candidates(workspace: Workspace, recording: Recording) -> int:
    if not (found := usual_prediction(workspace, recording, POLYP)):
        return 0
    (name, prediction), count = found, recording.frame_count
    threshold = workspace.database.setting(threshold_setting(name, POLYP), prediction.threshold)
    breaks = workspace.recordings.breaks(recording)
    candidates = find_candidates(prediction.curve(POLYP), threshold, breaks, prediction.stride)
    polyps = SpanTrack(count, workspace.spans(recording, FINDINGS)).edges_of(POLYP)
    read = covered(workspace.spans(recording, READ), count)
    return int((~candidates.touching(polyps) & ~read[candidates.peaks]).sum())
