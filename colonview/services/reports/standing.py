"""How far a recording has got: the prediction that stands in for its labels, and what is left."""

from dataclasses import dataclass, replace
from functools import cache

from colonview.analysis.candidates import find_candidates
from colonview.analysis.checking import Checklist
from colonview.analysis.indicators import Course, Indicator
from colonview.domain.coverage import read_frames
from colonview.domain.examination import bbps_total
from colonview.domain.prediction import Prediction
from colonview.domain.recording import Recording
from colonview.domain.scheme import CAPSULE, EVENTS, READ
from colonview.domain.span_track import SpanTrack
from colonview.services.labels.examining import lesions_of
from colonview.services.labels.second_reading import SecondOpinion
from colonview.services.models.predictions import preferred_predictions
from colonview.services.workspace import Workspace
from colonview.store.history import DONE, STAGES


def usual_prediction(
    workspace: Workspace, recording: Recording, target: str = ""
) -> tuple[str, Prediction] | None:
    """Of the segments, or of a finding."""
    if (name := preferred_predictions(workspace, recording).get(target)) is None:
        return None
    found = workspace.predictions.load(name, recording.id)
    return (name, found) if found and found.frame_count == recording.frame_count else None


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


def chosen_threshold(workspace: Workspace, name: str, target: str, prediction: Prediction) -> float:
    usual = prediction.threshold(target)
    return float(workspace.database.setting(threshold_setting(name, target), usual))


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
        bool(labels.gaps) and recording.kind != CAPSULE and not recording.stills,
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
        "Candidates not judged": need.candidates,
        "Lesions with no sighting": sum(not n.sightings for n in lesions_of(workspace, recording)),
        "Disagreements not settled": need.disagreements,
    }
    ends += [f"{what}: {count:,}." for what, count in counts.items() if count]
    if recording.kind == CAPSULE:
        whole = read_frames(workspace.spans(recording, READ), recording.frame_count).all()
        return ends + ["Not every frame is marked as read."] * (not whole)
    return ends + ["BBPS is not recorded."] * (bbps_total(workspace.entries(recording)) is None)


def _open_candidates(workspace: Workspace, recording: Recording) -> int:
    total, count, load = 0, recording.frame_count, cache(workspace.predictions.load)
    read = workspace.spans(recording, READ)
    for finding, name in preferred_predictions(workspace, recording).items():
        if not (finding and (found := load(name, recording.id)) and found.frame_count == count):
            continue
        threshold = chosen_threshold(workspace, name, finding, found)
        breaks, track = (
            workspace.recordings.breaks(recording),
            workspace.scheme(recording.kind).describe(finding).track,
        )
        candidates = find_candidates(found.curve(finding), threshold, breaks, found.stride)
        marked = SpanTrack(count, workspace.spans(recording, track)).edges_of(finding)
        cleared = read_frames(read, count, finding)[candidates.peaks]
        total += int((~candidates.touching(marked) & ~cleared).sum())
    return total
