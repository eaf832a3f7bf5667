"""The room that the videos' copies for scrubbing may take."""

from PySide6.QtWidgets import QDoubleSpinBox, QWidget
from shiboken6 import isValid

from colonview.gui.dialogs.form import FormDialog
from colonview.gui.review.review import Review
from colonview.gui.widgets import STRETCH, button, row, text
from colonview.services.recordings import copies

_ABOUT = (
    "A small copy of each video that you open makes jumps instant. When the limit is reached, "
    "those opened longest ago go. A limit of 0 makes none."
)


class CopiesDialog(FormDialog):
    def __init__(self, parent: QWidget, review: Review) -> None:
        super().__init__(parent, "Copies for scrubbing", "Save")
        self._project, self._copier = review.project, review.player.supply.copier
        self.limit = QDoubleSpinBox(suffix=" GB", decimals=1, maximum=copies.MOST_GIGABYTES)
        self.limit.setValue(copies.copies_limit(review.project.workspace) / copies.GIGABYTE)
        self.used, self.clear = text(), button("Clear", self._clear)
        self.form.addRow(text(_ABOUT, "quiet", wrap=True))
        self.form.addRow("Limit", self.limit)
        self.form.addRow("In use", row(self.used, STRETCH, self.clear))
        self._project.in_background("Measuring", lambda own, _: copies.copies_size(own), self._show)

    def submit(self) -> bool:
        limit = self.limit.value()
        self._project.in_background(
            "Making room",
            lambda own, _: copies.limit_copies(own, limit),
            lambda _: self._copier.restart(),
        )
        return True

    def _clear(self) -> None:
        self._project.in_background(
            "Clearing", lambda own, _: copies.clear_copies(own), lambda _: self._show(0)
        )

    def _show(self, used: int) -> None:
        if isValid(self):
            self.used.setText(f"{used / copies.GIGABYTE:.2f} GB")
