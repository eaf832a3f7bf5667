"""The project's quality measures: a plot of each against the guideline, and the table."""

import html
import textwrap

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QComboBox, QWidget

from colonview.domain.errors import ColonviewError
from colonview.gui.dialogs.saving import save_sheet
from colonview.gui.listing import Listing
from colonview.gui.state.open_project import OpenProject
from colonview.gui.theme import colour
from colonview.gui.widgets import STRETCH, button, column, row, text
from colonview.services.progress import Progress
from colonview.services.reports.audit import Audit, audit, auditable, groupings
from colonview.services.workspace import Workspace

_COLUMNS = {
    **{"group": "", "measure": "Measure", "value": "Value", "unit": ""},
    **{"low_95": "95 % from", "high_95": "to", "numerator": "Numerator", "denominator": "Of"},
    **{"minimum": "Minimum", "verdict": "Standard", "pending": "Pending", "reasons": "Left out"},
}


class AuditPage(QWidget):
    def __init__(self, project: OpenProject) -> None:
        super().__init__()
        self._project = project
        self.result: Audit | None = None
        self.kind, self.by, self.guideline = QComboBox(), QComboBox(), QComboBox()
        self.plots, self.table = pg.GraphicsLayoutWidget(), Listing(*_COLUMNS.values())
        self.plots.setBackground(colour("panel"))
        self.notes = text(role="quiet", wrap=True)
        self.save = button("Save as CSV…", self._choose_file)
        key = text("Dashed: the minimum. Dotted: the target. Bars: 95 % intervals.", "quiet")
        top = row(
            self.kind,
            text("By"),
            self.by,
            8,
            text("Against"),
            self.guideline,
            8,
            key,
            STRETCH,
            self.save,
        )
        self.setLayout(layout := column(top, self.plots, self.table, self.notes, margin=10))
        layout.setStretchFactor(self.table, 1)
        for box in (self.kind, self.by, self.guideline):
            box.setSizeAdjustPolicy(box.SizeAdjustPolicy.AdjustToContents)
            box.activated.connect(self._refresh)
        project.contents_changed.connect(self._refresh)

    def showEvent(self, _: object) -> None:
        self._refresh()

    def _refresh(self) -> None:
        if not self.isVisible():
            return
        procedures = {each.title: each for each in auditable(self._project.workspace)}
        procedure = procedures.get(_refill(self.kind, list(procedures)))
        titles = [each.title for each in procedure.guidelines.values()] if procedure else []
        choices = (
            _refill(self.by, groupings(procedure) if procedure else []),
            _refill(self.guideline, titles),
            procedure.kind if procedure else None,
        )

        def work(workspace: Workspace, progress: Progress) -> Audit | str:
            try:
                return audit(workspace, *choices, progress)
            except ColonviewError as error:
                return str(error)

        self._project.in_background("Auditing", work, self._show)

    def _show(self, result: Audit | str) -> None:
        self.result = None if isinstance(result, str) else result
        self.save.setEnabled(self.result is not None)
        self.plots.clear()
        if isinstance(result, str):
            self.table.show_rows([])
            self.notes.setText(result)
            return
        sheet = result.sheet()
        self.table.show_rows([[str(each[key]) for key in _COLUMNS] for each in sheet.rows])
        self.notes.setText(" ".join(sheet.notes))
        self.plots.setFixedHeight(min(90 + 24 * len(result.groups), self.height() // 2))
        for number, key in enumerate(result.procedure.measures):
            self._plot(result, key, named=number == 0)

    def _plot(self, result: Audit, key: str, named: bool) -> None:
        measure, figures = result.procedure.measures[key], [each[key] for _, each in result.groups]
        plot = self.plots.addPlot(enableMenu=False)
        title = "<br>".join(map(html.escape, textwrap.wrap(f"{measure.title}, {measure.unit}", 24)))
        plot.setTitle(title, color=colour("text"), size="9pt")
        plot.setMouseEnabled(False, False)
        plot.hideButtons()
        plot.invertY()
        plot.vb.setBackgroundColor(colour("well"))
        names = [(n, name[:20]) for n, (name, _) in enumerate(result.groups)]
        plot.getAxis("left").setTicks([names])
        plot.showAxis("left", named)
        known = [
            (n, each.value, *(each.interval or (each.value, each.value)))
            for n, each in enumerate(figures)
            if each.value is not None
        ]
        y, x, low, high = np.array(known, float).reshape(-1, 4).T
        plot.addItem(pg.ErrorBarItem(x=x, y=y, left=x - low, right=high - x, pen=colour("accent")))
        for number, each in enumerate(figures):
            if each.pending and each.bounds:
                plot.plot(each.bounds, [number] * 2, pen=pg.mkPen(colour("accent"), width=7))
        plot.plot(x, y, pen=None, symbol="o", symbolBrush=colour("accent"), symbolPen=None)
        styles = Qt.PenStyle.DashLine, Qt.PenStyle.DotLine
        levels = result.guideline.minimum.get(key), result.guideline.target.get(key)
        for level, style in zip(levels, styles, strict=True):
            if level is not None:
                plot.addLine(x=level, pen=pg.mkPen(colour("warning"), style=style))
        plot.setXRange(0, 100 if measure.unit == "%" else max(12, *(1.3 * x), 0), padding=0.06)
        plot.getAxis("bottom").setTickSpacing(levels=[(25 if measure.unit == "%" else 5, 0)])
        plot.setYRange(-0.6, len(figures) - 0.4, padding=0)

    def _choose_file(self) -> None:
        if self.result:
            save_sheet(self, self._project, self.result.sheet(), "audit")


def _refill(box: QComboBox, items: list[str]) -> str:
    """Keep the choice if it is still there, and give it."""
    chosen = box.currentText()
    box.clear()
    box.addItems(items)
    box.setCurrentText(chosen)
    box.setEnabled(len(items) > 1)
    return box.currentText()
