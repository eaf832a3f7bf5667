"""Recording particulars, BBPS, landmark pictures and lesions."""

from collections.abc import Callable

from PySide6.QtWidgets import QWidget

from colonview.domain.coverage import covered, true_runs
from colonview.domain.examination import BBPS, BBPS_REGIONS, NOTES, PARTICULARS
from colonview.domain.lesions import LESION_QUESTIONS, SITE, Lesion, find_lesions
from colonview.domain.scheme import CAPSULE, FINDINGS
from colonview.domain.spans import FrameRange
from colonview.gui.dialogs.questions import QuestionsDialog
from colonview.gui.review.review import EXAMINING, Review
from colonview.services.labels import examining


class ExamCommands:
    def __init__(self, parent: QWidget, review: Review) -> None:
        self._parent, self._review, self._player = parent, review, review.player

    def handlers(self) -> dict[str, Callable[[], object]]:
        return {
            "particulars": self.ask_particulars,
            "lesion": lambda: self.describe(self._lesion_here()),
            "show_exam": lambda: self._review.show_side(EXAMINING),
        }

    @property
    def lesions(self) -> list[Lesion]:
        return find_lesions(self._review.entries, self._review.tracks[FINDINGS].spans)

    def ask_particulars(self) -> None:
        review = self._review
        self._player.pause()
        capsule = review.recording and review.recording.kind == CAPSULE
        questions = (*PARTICULARS, *(() if capsule else BBPS), NOTES)
        QuestionsDialog(
            self._parent, "The examination", questions, review.entries, self._record
        ).open()

    def score(self, region: str, score: int) -> None:
        """The same score again takes it back."""
        self._record({region: "" if self._review.entries.get(region) == score else str(score)})

    def play_region(self, region: str) -> None:
        track = self._review.course.track
        spans = (span for span in track.spans if span.label in BBPS_REGIONS[region])
        if ranges := true_runs(covered(spans, track.frame_count)):
            self._player.play_through(ranges)
        else:
            self._review.project.said.emit(f"No frame is in {' or '.join(BBPS_REGIONS[region])}.")

    def take_landmark(self, name: str) -> None:
        self._player.pause()
        frame = self._player.position
        self._review.edit(lambda e: examining.place_landmark(e, name, frame), "It has this frame.")

    def show(self, frame: int | None) -> None:
        if frame is not None:
            self._player.pause()
            self._player.seek(frame)

    def describe(self, lesion: Lesion | None) -> None:
        """With none, a new one in the marked range or this frame."""
        self._player.pause()
        name, answers, frames = None, {}, None
        if lesion and lesion.name:
            name, answers = lesion.name, dict(lesion.details)
        else:
            frames = lesion.sightings[0].frames if lesion else self._here
            answers[SITE.key] = examining.suggested_site(self._review.course.track, frames.start)

        def store(typed: dict[str, str]) -> None:
            self._review.edit(lambda editor: examining.record_lesion(editor, name, typed, frames))
            self._review.mark(None)

        title = f"Lesion {name}" if name else "New lesion"
        QuestionsDialog(self._parent, title, LESION_QUESTIONS, answers, store).open()

    def add_sighting(self, lesion: Lesion) -> None:
        frames = self._here
        self._review.edit(
            lambda editor: examining.record_lesion(editor, lesion.name, {}, frames),
            "Go to where the lesion is seen again, or mark that range, first.",
        )
        self._review.mark(None)

    def remove(self, lesion: Lesion) -> None:
        if lesion.name:
            self._review.edit(lambda editor: examining.remove_lesion(editor, lesion.name))
        else:
            self._review.edit(lambda editor: editor.remove_span(lesion.sightings[0]))

    @property
    def _here(self) -> FrameRange:
        return self._review.marked or FrameRange(self._player.position, self._player.position + 1)

    def _lesion_here(self) -> Lesion | None:
        here = set() if self._review.marked else set(self._review.spans_at(self._player.position))
        return next((each for each in self.lesions if here.intersection(each.sightings)), None)

    def _record(self, typed: dict[str, str]) -> None:
        self._review.edit(lambda editor: examining.record(editor, typed))
