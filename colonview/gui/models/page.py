"""The models page: every run side by side, and the chosen one in full."""

from datetime import datetime

from PySide6.QtWidgets import QSizePolicy, QStackedWidget

from colonview.gui.actions import Actions
from colonview.gui.models.curves import Curves
from colonview.gui.models.scores import Scores
from colonview.gui.models.tables import Listing
from colonview.gui.open_project import OpenProject
from colonview.gui.start_screen import invitation
from colonview.gui.widgets import STRETCH, button, column, holder, row, text
from colonview.jobs.folder import FINISHED
from colonview.jobs.spec import EVALUATE, PREDICT, TRAIN
from colonview.services.models import current_model, make_current
from colonview.services.runs import Run, list_runs
from colonview.services.score_text import basis, percent

_KINDS = {TRAIN: "Training", EVALUATE: "Evaluation", PREDICT: "Prediction"}


class ModelsPage(QStackedWidget):
    def __init__(self, project: OpenProject, actions: Actions) -> None:
        super().__init__()
        self._project = project
        self._runs: list[Run] = []
        self._scored: object = None
        self._current: set[str] = set()
        self.table = Listing(
            "Model", "Run", "Started", "State", "wF1", "wJacc", "WMAPE", "Scored on"
        )
        self.table.itemSelectionChanged.connect(self._show_run)
        self.title = text(role="title")
        self.notes = text(role="warning", wrap=True)
        self._summary = text(role="quiet", wrap=True)
        self.curves = Curves()
        self.scores = Scores()
        self.use = button("Make current", lambda: actions.attempt(self._make_current))
        self.resume = button("Resume", lambda: actions.attempt(self._resume))
        self._advanced = button("Advanced…", actions["advanced"])
        self._filler = holder(column())
        self._filler.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Expanding)
        content = column(
            self.table,
            row(self.title, STRETCH, self.resume, self.use, self._advanced),
            *(self._summary, self.notes, self.curves, self.scores, self._filler),
            margin=10,
        )
        for widget, share in ((self.curves, 2), (self.scores, 4)):
            content.setStretchFactor(widget, share)
        empty = invitation(
            "No model yet",
            "Label at least one recording, then press Retrain. Curves and scores appear here.",
            button("Retrain", actions["retrain"], "primary"),
            button("Advanced…", actions["advanced"]),
        )
        self.addWidget(holder(empty))
        self.addWidget(holder(content))
        project.jobs_changed.connect(self.show_runs)

    @property
    def chosen(self) -> Run | None:
        number = self.table.currentRow()
        return self._runs[number] if 0 <= number < len(self._runs) else None

    def showEvent(self, _: object) -> None:
        self.show_runs()

    def show_runs(self) -> None:
        if not self.isVisible():
            return
        before, chosen = {run.status.id for run in self._runs}, self.table.currentRow()
        self._runs = list_runs(self._project.models, self._project.statuses.values())
        self.setCurrentIndex(int(bool(self._runs)))
        current = {
            card.kind: current_model(self._project.workspace, card.kind)
            for card in self._project.models
        }
        self._current = {card.id for card in current.values() if card}
        self.table.show_rows([self._cells(run) for run in self._runs])
        rows = min(max(len(self._runs), 2), 4) + 1.2
        self.table.setFixedHeight(int(rows * self.table.verticalHeader().defaultSectionSize()))
        self.table.selectRow(chosen if before == {run.status.id for run in self._runs} else 0)
        self._show_run()

    def _cells(self, run: Run) -> list[str]:
        status, metrics = run.status, run.status.metrics or {}
        started = datetime.fromisoformat(status.created).astimezone().strftime("%Y-%m-%d %H:%M")
        figures = [percent(metrics[key]) if metrics else "" for key in ("wf1", "wjacc", "wmape")]
        return [
            status.model + ("  (current)" if status.id in self._current else ""),
            *(_KINDS[status.kind], started),
            f"{status.state}, {status.progress:.0%}" if status.active else status.state,
            *figures,
            "no held-out patient" if metrics and not metrics["frames"] else basis(metrics),
        ]

    def _show_run(self) -> None:
        if (run := self.chosen) is None:
            return
        status, card, metrics = run.status, run.card, run.status.metrics
        self.title.setText(
            status.model if status.kind == TRAIN else f"{_KINDS[status.kind]}: {status.model}"
        )
        self._summary.setText(status.activity if status.active else _provenance(run))
        notes = [status.error, *status.notes, *(metrics["notes"] if metrics else ())]
        self.notes.setText(" ".join(filter(None, notes)))
        self.notes.setVisible(bool(self.notes.text()))
        self.curves.setVisible(status.kind == TRAIN)
        self.curves.show_points(status.curves)
        self.scores.setVisible(bool(metrics and card))
        self._filler.setVisible(not metrics)
        if metrics and card and metrics != self._scored:
            self._scored = metrics
            self.scores.show_metrics(metrics, self._project.workspace.scheme(card.kind))
        self.use.setVisible(card is not None and card.id not in self._current)
        self.resume.setVisible(not status.active and status.state != FINISHED)

    def _make_current(self) -> None:
        if self.chosen and self.chosen.card:
            make_current(self._project.workspace, self.chosen.card)
            self._project.predictions_changed.emit()
            self.show_runs()

    def _resume(self) -> None:
        if self.chosen:
            self._project.jobs.resume(self.chosen.status.id)
            self._project.refresh()


def _provenance(run: Run) -> str:
    parts = [f"Ran on {run.status.device}."] if run.status.device else []
    if card := run.card:
        counts = ", ".join(f"{len(names)} {side}" for side, names in card.patients.items())
        parts.append(f"Patients: {counts}.")
        parts.append(f"Encoder {card.encoder['architecture']}, {card.settings['steps']:,} steps.")
    return " ".join(parts)
