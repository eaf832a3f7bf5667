"""Exporting labels or a prediction. The writers load in the background: pandas is slow to start."""

from pathlib import Path

from PySide6.QtWidgets import QCheckBox, QComboBox, QDoubleSpinBox, QFileDialog, QWidget

from colonview.gui.dialogs.form import FormDialog
from colonview.gui.dialogs.saving import ask_where_to_save
from colonview.gui.review.review import Review
from colonview.gui.widgets import text
from colonview.services.exchange.export_formats import FORMATS, limits_of
from colonview.services.progress import Progress
from colonview.services.workspace import Workspace

_REVIEWED = "Those that are reviewed or signed"


class ExportDialog(FormDialog):
    def __init__(self, parent: QWidget, review: Review) -> None:
        super().__init__(parent, "Export", "Export…")
        self._project = project = review.project
        self.what, self.scope, self.format = QComboBox(), QComboBox(), QComboBox(maxVisibleItems=20)
        readers = project.workspace.labels.readers()
        self.what.addItem(
            "Reference labels, which train the models" if readers else "Labels", (None, "")
        )
        for name in readers:
            self.what.addItem(f"Second reader: {name}", (None, name))
        for name in project.workspace.predictions.names():
            self.what.addItem(f"Prediction: {name}", (name, ""))
        if own := review.readers.own:
            self.what.clear()
            self.what.addItem(f"Second reader: {own}", (None, own))
        self.scope.addItem(f"All ({len(project.recordings)})", None)
        self.scope.addItem(_REVIEWED, None)
        if review.recording:
            self.scope.addItem(f"Only {review.recording.name}", review.recording.name)
        for name, form in FORMATS.items():
            for suffix in form.suffixes or [""]:
                self.format.addItem(f"{form.title} ({suffix[1:] or 'a folder'})", (name, suffix))
        self.rate = QDoubleSpinBox(maximum=240, suffix=" a second")
        self.rate.setSpecialValueText("Every frame")
        self.pseudonyms = QCheckBox("Pseudonyms for the recordings, and no authors")
        self.limits = text(role="quiet", wrap=True)
        self.limits.setMinimumHeight(3 * self.fontMetrics().height())
        for title, field in {
            "What": self.what,
            "Recordings": self.scope,
            "Format": self.format,
            "Rows": self.rate,
        }.items():
            self.form.addRow(title, field)
        self.form.addRow("", self.pseudonyms)
        self.form.addRow(self.limits)
        for box in (self.what, self.format):
            box.currentIndexChanged.connect(self._follow_format)
        self._follow_format()

    def submit(self) -> bool:
        (prediction, reader), recording = self.what.currentData(), self.scope.currentData()
        (name, suffix), project = self.format.currentData(), self._project
        if not suffix or (FORMATS[name].apiece and recording is None):
            chosen = QFileDialog.getExistingDirectory(self, "Export into a folder")
        else:
            named = f"{recording}-" if recording and not self.pseudonyms.isChecked() else ""
            stem = named + ("prediction" if prediction else "labels")
            kinds = {suffix: self.format.currentText().partition(" (")[0]}
            chosen = str(ask_where_to_save(self, "Export", f"{stem}-{name}", kinds) or "")
        reviewed, pseudonyms = self.scope.currentText() == _REVIEWED, self.pseudonyms.isChecked()
        rate = (self.rate.value() or None) if FORMATS[name].sampled else None

        def export(workspace: Workspace, progress: Progress) -> str:
            from colonview.services.exchange.exporting import Export

            wanted = Export(name, recording, prediction, reader, reviewed, rate, pseudonyms)
            return wanted.run(workspace, Path(chosen), progress).describe(f"Exported to {chosen}:")

        if chosen:
            project.in_background("Exporting", export, project.said.emit)
        return bool(chosen)

    def _follow_format(self) -> None:
        name = self.format.currentData()[0]
        self.form.setRowVisible(self.rate, FORMATS[name].sampled)
        self.rate.setValue(5 if name == "ms-tcn" else 0)
        self.limits.setText(limits_of(name, bool(self.what.currentData()[0])))
