"""The models page: every run in a table, and below it the chosen ones in full."""

from typing import cast

from PySide6.QtCore import QItemSelection, QItemSelectionModel, Signal
from PySide6.QtWidgets import QSizePolicy, QStackedWidget

from colonview.domain.job_status import (
    ENCODE,
    EVALUATE,
    IMPORT,
    PREDICT,
    PRETRAIN,
    TRAIN,
    JobStatus,
)
from colonview.domain.scheme import SEGMENTS
from colonview.domain.scores import Evaluation
from colonview.domain.timecode import local_time
from colonview.domain.words import listed
from colonview.gui.actions import Actions
from colonview.gui.dialogs.sequences import SequencesDialog
from colonview.gui.listing import FittedListing, Listing
from colonview.gui.models.curves import Curves
from colonview.gui.models.finding_scores import FindingScoresView
from colonview.gui.models.scores import SegmentScoresView
from colonview.gui.models.side_by_side import SideBySide
from colonview.gui.start_screen import invitation
from colonview.gui.state.review import Review
from colonview.gui.widgets import ElidedText, button, column, holder, make_primary, row, text
from colonview.services.jobs.runs import Run, list_runs
from colonview.services.models.confusions import confused_places
from colonview.services.models.current import current_models, listed_models
from colonview.services.models.training_data import has_labels
from colonview.tasks.detecting.scores import FindingEvaluation
from colonview.tasks.detecting.task import DETECTING
from colonview.tasks.segmenting.scores import SegmentEvaluation
from colonview.tasks.segmenting.settings import SegmenterSettings
from colonview.tasks.segmenting.task import SEGMENTING

_KINDS = {
    TRAIN: "Training",
    EVALUATE: "Evaluation",
    PREDICT: "Prediction",
    IMPORT: "Import",
    ENCODE: "Encoding",
    PRETRAIN: "Pretraining",
}
_HEADINGS = ("Model", "For", "Run", "Started", "State", "Score", "More")
_ROW = QItemSelectionModel.SelectionFlag.Select | QItemSelectionModel.SelectionFlag.Rows


class ModelsPage(QStackedWidget):
    review_wanted = Signal()
    tour_wanted = Signal(str, list)

    def __init__(self, review: Review, actions: Actions) -> None:
        super().__init__()
        self._review, self._project = review, review.project
        self._runs: list[Run] = []
        self._current: set[str] = set()
        self.table = FittedListing(*_HEADINGS, "Scored on")
        self.table.setSelectionMode(Listing.SelectionMode.ExtendedSelection)
        self.table.itemSelectionChanged.connect(self._show_selection)
        self.title = ElidedText("title")
        self.notes = text(role="warning", wrap=True)
        self.summary = text(role="quiet", wrap=True)
        self.curves, self.scores, self.side_by_side = Curves(), SegmentScoresView(), SideBySide()
        self.finding_scores = FindingScoresView()
        self.finding_scores.recording_chosen.connect(self._open_recording)
        self.finding_scores.sequences_wanted.connect(self._show_sequences)
        self.scores.recording_chosen.connect(self._open_recording)
        self.scores.confusion_chosen.connect(self._open_confusion)
        self.side_by_side.recording_chosen.connect(self._open_recording)
        self.use = button("Make current", actions["make_current"])
        self.resume = button("Resume", actions["resume_job"])
        self.compare = button("Compare all", self._compare_all)
        self.compare.setToolTip(
            "All of this task and kind of recording. Or choose some with Ctrl and a click."
        )
        self.stack = button("Show on the timeline", self._show_bands)
        self._filler = holder(column())
        self._filler.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Expanding)
        heading = row(
            *(self.title, self.resume, self.use, self.stack, self.compare, 12),
            *(button("Tables…", actions["tables"]), button("Train…", actions["train"])),
        )
        heading.setStretchFactor(self.title, 1)
        content = column(
            *(self.table, heading, self.summary, self.notes),
            *(self.curves, self.scores, self.finding_scores, self.side_by_side, self._filler),
            margin=10,
        )
        for widget in (self.curves, self.scores, self.finding_scores, self.side_by_side):
            content.setStretchFactor(widget, 2 if widget is self.curves else 4)
        self._to_review = button("Go to Review", actions["show_review"], "primary")
        self._retrain = button("Retrain", actions["retrain"])
        empty = invitation(
            "No model yet",
            "Label at least one recording, then press Retrain. Curves and scores appear here.",
            self._to_review,
            self._retrain,
            button("Train…", actions["train"]),
            button("Import a model…", actions["import_model"]),
        )
        self.addWidget(holder(empty))
        self.addWidget(holder(content))
        self._project.jobs_changed.connect(self.show_runs)
        self._project.contents_changed.connect(self.show_runs)

    @property
    def selected(self) -> list[Run]:
        """In the table's order, those of the runs picked that compare with the first one picked."""
        picked = self._picked()
        alike = {run.status.id for run in picked if run.is_like(picked[0])}
        return [run for run in self._runs if run.status.id in alike]

    @property
    def has_runs(self) -> bool:
        return bool(self._runs)

    @property
    def chosen(self) -> Run | None:
        return next(iter(self.selected), None)

    def showEvent(self, _: object) -> None:
        self.show_runs()

    def show_runs(self) -> None:
        if not self.isVisible():
            return
        project, before = self._project, [run.status.id for run in self._runs]
        cards = listed_models(project.workspace)
        self._runs = list_runs(cards, project.statuses.values(), project.jobs.recording_kind)
        self.setCurrentIndex(int(bool(self._runs)))
        if not self._runs:
            labelled = has_labels(project.workspace, project.recordings)
            make_primary(self._retrain, labelled)
            self._to_review.setVisible(not labelled)
        self._current = {card.id for card in current_models(project.workspace)}
        self.table.show_rows([self._cells(run) for run in self._runs])
        rows = min(max(len(self._runs), 2), 5) + 1.2
        self.table.setFixedHeight(int(rows * self.table.verticalHeader().defaultSectionSize()))
        if before != [run.status.id for run in self._runs]:
            self.table.clearSelection()
            first = max((n for n, run in enumerate(self._runs) if run.status.active), default=0)
            self.table.selectionModel().setCurrentIndex(self.table.model().index(first, 0), _ROW)
        self._show_selection()

    def _picked(self) -> list[Run]:
        """In the order in which they were picked."""
        rows = (index.row() for index in self.table.selectionModel().selectedRows())
        return [self._runs[number] for number in rows if number < len(self._runs)]

    def _rivals(self) -> list[Run]:
        """All that can be compared with the chosen run, itself included."""
        chosen = self.chosen
        return [run for run in self._runs if chosen and run.comparable and run.is_like(chosen)]

    def _cells(self, run: Run) -> list[str]:
        status, card, metrics = run.status, run.card, run.status.metrics
        name = (card.title if card else status.model) + (
            "  (current)" if status.id in self._current else ""
        )
        subject = f"{run.recording_kind} {', '.join(card.targets if card else ())}".strip()
        if card and card.starter and card.id == status.id:
            return [name, subject, "Starter", *[""] * 5]
        started = local_time(status.created)
        settings = card.settings if card and status.kind == TRAIN else None
        return [
            name,
            subject,
            f"{settings.model}, {settings.protocol}" if settings else _kind(status),
            started,
            f"{status.state}, {status.progress:.0%}" if status.active else status.state,
            *(_in_brief(metrics) if metrics else ("", "", "")),
        ]

    def _compare_all(self) -> None:
        """As one change of selection, since each redraws the comparison."""
        chosen, rivals = QItemSelection(), {run.status.id for run in self._rivals()}
        for number, run in enumerate(self._runs):
            if run.status.id in rivals:
                chosen.select(index := self.table.model().index(number, 0), index)
        self.table.selectionModel().select(chosen, _ROW | QItemSelectionModel.SelectionFlag.Clear)

    def _show_selection(self) -> None:
        if not (runs := self.selected):
            return
        (status, card), alone = (runs[0].status, runs[0].card), len(runs) == 1
        self.curves.setVisible(any(run.status.curves for run in runs))
        self.curves.show_runs([r.status.curves for r in runs], [r.measure for r in runs])
        views = {SEGMENTING: self.scores, DETECTING: self.finding_scores}
        view = views.get(card.task, self.side_by_side) if card and status.metrics else None
        for each in (*views.values(), self.side_by_side):
            each.setVisible(each is (view if alone else self.side_by_side))
        self._filler.setVisible(alone and not (status.metrics or status.curves))
        self.use.setVisible(alone and card is not None and card.id not in self._current)
        self.resume.setVisible(alone and status.stopped)
        comparable = {run.status.id for run in self._rivals()}
        self.compare.setVisible(len(comparable) > 1 and comparable != {r.status.id for r in runs})
        self.stack.setVisible(any(run.card for run in runs))
        if alone:
            self._show_run(runs[0])
        else:
            self.title.setText(f"{len(runs)} runs")
            self.summary.setText(
                "In brackets, 95 % intervals over patients; after ±, the deviation over folds. "
                "Click a recording to open it."
            )
            tested = {
                frozenset(r.name for r in m.recordings) for run in runs if (m := run.status.metrics)
            }
            unlike = (
                "These runs were scored on different recordings, so their totals do not compare."
            )
            self.notes.setText(unlike if len(tested) > 1 else "")
            self.side_by_side.show_runs(runs)
        if unlike_runs := [run.status.model for run in self._picked() if not run.is_like(runs[0])]:
            reason = "only runs of one task, on one kind of recording, are compared"
            self.notes.setText(f"Left out {listed(unlike_runs)}: {reason}. {self.notes.text()}")
        self.notes.setVisible(bool(self.notes.text()))

    def _show_run(self, run: Run) -> None:
        status, card, metrics = run.status, run.card, run.status.metrics
        own = status.kind == TRAIN or (card and card.starter and card.id == status.id)
        prefix = "" if own else f"{_kind(status)}: "
        self.title.setText(prefix + (card.title if card else status.model))
        going = (
            f"{self._project.jobs.summary(status.id)} {status.activity}" if status.active else ""
        )
        self.summary.setText(going.strip() or _provenance(run))
        notes = [status.error, *status.notes, *(metrics.notes if metrics else ())]
        if metrics and metrics.frames and metrics.assisted:
            notes.append(f"Those have {metrics.assisted.headline()}.")
        self.notes.setText(" ".join(filter(None, notes)))
        if isinstance(metrics, FindingEvaluation):
            self.finding_scores.show_metrics(metrics)
        elif isinstance(metrics, SegmentEvaluation) and card:
            decoded = cast(SegmenterSettings, card.settings).decode
            self.scores.show_metrics(metrics, self._project.workspace.scheme(card.kind), decoded)
        elif metrics:
            self.side_by_side.show_runs([run])

    def _show_bands(self) -> None:
        names = list(dict.fromkeys(run.status.model for run in self.selected if run.card))
        output = self.scores.output.currentData() if self.scores.isVisible() else None
        self._review.show_predictions(names, output)
        self._review.set_reading(any(run.card and run.card.findings for run in self.selected))
        self.review_wanted.emit()

    def _show_sequences(self) -> None:
        if self.chosen and self.chosen.status.metrics:
            model, metrics = self.chosen.status.model, self.finding_scores.chosen
            dialog = SequencesDialog(self, self._review, model, metrics.scored_split())
            dialog.frame_chosen.connect(self._open_recording)
            dialog.open()

    def _open_recording(self, name: str, frame: int | None = None) -> None:
        if found := [each for each in self._project.recordings if each.name == name]:
            self._review.open(found[0])
            if frame is not None:
                self._review.player.seek(frame)
            self._show_bands()
        else:
            self._project.said.emit(f"The project no longer has a recording called {name}.")

    def _open_confusion(self, names: list[str], said: str, guessed: str) -> None:
        if not (run := self.chosen) or not run.card:
            return
        workspace, output = self._project.workspace, self.scores.output.currentData()
        scheme = workspace.scheme(run.card.kind)
        title = (
            f"labelled {scheme.describe(said).title}, predicted {scheme.describe(guessed).title}"
        )
        if places := confused_places(workspace, run.status.model, output, names, said, guessed):
            self._show_bands()
            self.tour_wanted.emit(title, places)
        else:
            self._project.said.emit(f"No frame is still {title}.")


def _kind(status: JobStatus) -> str:
    return _KINDS.get(status.kind, "Job")


def _in_brief(metrics: Evaluation) -> tuple[str, str, str]:
    metrics = metrics if metrics.frames or not metrics.assisted else metrics.assisted
    named = metrics.figures()
    others = ", ".join(f"{name} {named[name].partition(' (')[0]}" for name in metrics.in_brief)
    basis = metrics.basis() if metrics.frames else "no independent test patient"
    return f"{metrics.measure} {named[metrics.measure]}", others, basis


def _provenance(run: Run) -> str:
    if run.card and run.card.starter and run.card.id == run.status.id:
        return "\n\n".join(f"{heading}. {words}" for heading, words in run.card.starter.items())
    parts = [f"Ran on {run.status.device}."] if run.status.device else []
    if not (card := run.card):
        return " ".join(parts)
    parts.append(f"Encoder {card.encoder.architecture}, {card.profile.parameters:,} parameters.")
    if card.starter:
        parts.append("It is a starter; its card is in its own row.")
    elif card.origin:
        parts.append(f"Imported from {card.origin}.")
        parts.append(f"Where it was made: {card.origin_scores}." if card.origin_scores else "")
        parts.append("Evaluate scores it on your own labels.")
    elif card.metrics and card.metrics.folds:
        parts.append(f"{card.metrics.of_folds()}.")
    else:
        counts = (f"{len(names)} {split}" for split, names in card.folds[0].patients.items())
        parts.append(f"Patients: {', '.join(counts)}.")
        parts.append(f"{card.settings.steps:,} steps from {card.parent or 'scratch'}.")
    for each in (each for each in card.comparisons if each.fair and each.rival_score is not None):
        subject = "" if each.target == SEGMENTS else f" for {each.target}"
        parts.append(f"Compared{subject} {each.words(card.name)}.")
    return " ".join(filter(None, parts))
