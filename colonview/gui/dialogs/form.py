"""A small form that stays open, and says why, until what it holds can be used."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QDialog, QDialogButtonBox, QFormLayout, QWidget

from colonview.domain.errors import ColonviewError
from colonview.gui.widgets import column, text


class FormDialog(QDialog):
    def __init__(self, parent: QWidget, title: str, verb: str) -> None:
        super().__init__(parent)
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.setWindowTitle(title)
        self.setMinimumWidth(460)
        self.form = QFormLayout()
        self.problem = text(role="warning", wrap=True)
        buttons = QDialogButtonBox()
        confirm = buttons.addButton(verb, buttons.ButtonRole.AcceptRole)
        confirm.setProperty("role", "primary")
        confirm.setDefault(True)
        buttons.addButton("Cancel", buttons.ButtonRole.RejectRole)
        buttons.accepted.connect(self._try_to_submit)
        buttons.rejected.connect(self.reject)
        self.setLayout(column(self.form, self.problem, buttons, margin=14))

    def submit(self) -> bool:
        """Act on the form. False, or a `ColonviewError`, keeps it open."""
        raise NotImplementedError

    def _try_to_submit(self) -> None:
        try:
            if self.submit():
                self.accept()
        except ColonviewError as error:
            self.problem.setText(str(error))
