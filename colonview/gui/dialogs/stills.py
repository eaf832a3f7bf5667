"""What a folder with a folder for each class holds."""

from collections.abc import Callable
from pathlib import Path

from PySide6.QtWidgets import QCheckBox, QComboBox, QWidget

from colonview.domain.scheme import KINDS
from colonview.gui.dialogs.form import FormDialog
from colonview.gui.widgets import text
from colonview.services.recordings.adding import Details


class StillsDialog(FormDialog):
    def __init__(
        self, parent: QWidget, folder: Path, add: Callable[[Details, bool], object]
    ) -> None:
        super().__init__(parent, "Add labelled stills", "Add")
        self._add = add
        about = (
            f"Each picture of {folder.name} gets its folder's name as a label. Those in 'normal' "
            "count as read and clear. A groups.csv, with the columns file and group, gives the "
            "patients. The files are never changed."
        )
        self.kind = QComboBox(placeholderText="Choose…")
        for kind in KINDS:
            self.kind.addItem(kind.capitalize(), kind)
        self.frames = QCheckBox("These are not stills: each folder is a recording's frames")
        self.form.addRow(text(about, wrap=True))
        self.form.addRow("Taken by", self.kind)
        self.form.addRow(self.frames)

    def submit(self) -> bool:
        if self.kind.currentIndex() < 0:
            self.problem.setText("Choose what took the pictures.")
            return False
        self._add(Details(kind=self.kind.currentData()), not self.frames.isChecked())
        return True
