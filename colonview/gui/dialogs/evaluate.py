"""Choosing a model and the labelled recordings to score it on."""

from collections.abc import Callable, Collection

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QComboBox, QListWidget, QListWidgetItem, QWidget

from colonview.domain.errors import ColonviewError
from colonview.domain.model_card import SIDES, TEST, TRAINING, VALIDATION
from colonview.gui.dialogs.form import FormDialog
from colonview.gui.open_project import OpenProject
from colonview.gui.widgets import STRETCH, button, row
from colonview.services.models.current import find_model, listed_models
from colonview.services.models.material import lessons

_STANDING = {TRAINING: "trained on", VALIDATION: "used to pick the model", TEST: "held out"}
_NAME = Qt.ItemDataRole.UserRole


class EvaluateDialog(FormDialog):
    def __init__(
        self, parent: QWidget, project: OpenProject, start: Callable[[str, list[str]], None]
    ) -> None:
        current = find_model(project.workspace, None)
        super().__init__(parent, "Evaluate", "Evaluate")
        self._project, self._start = project, start
        self.model, self.recordings = QComboBox(), QListWidget()
        self.model.addItems([card.name for card in reversed(listed_models(project.workspace))])
        self.model.setCurrentText(current.name)
        self.model.currentTextChanged.connect(self._list_recordings)
        self.form.addRow("Model", self.model)
        self.form.addRow("Recordings", self.recordings)
        ticks = (
            button("All", lambda: self._tick(SIDES)),
            button("Held-out only", lambda: self._tick([TEST])),
            button("None", lambda: self._tick([])),
        )
        self.form.addRow("", row(*ticks, STRETCH))
        self._list_recordings()

    def submit(self) -> bool:
        ticked = [item for item, _ in self._items if item.checkState() == Qt.CheckState.Checked]
        if not ticked:
            raise ColonviewError("Tick at least one labelled recording.")
        self._start(self.model.currentText(), [item.data(_NAME) for item in ticked])
        return True

    def _list_recordings(self) -> None:
        workspace = self._project.workspace
        card = find_model(workspace, self.model.currentText())
        self.recordings.clear()
        self._items: list[tuple[QListWidgetItem, str]] = []
        for each in self._project.recordings:
            if card.reads(each) and lessons(workspace, each, card.findings):
                side = card.side_of(each)
                item = QListWidgetItem(f"{each.name}   ({_STANDING[side]})", self.recordings)
                item.setData(_NAME, each.name)
                self._items.append((item, side))
        self._tick([TEST] if any(side == TEST for _, side in self._items) else SIDES)

    def _tick(self, sides: Collection[str]) -> None:
        for item, side in self._items:
            item.setCheckState(Qt.CheckState.Checked if side in sides else Qt.CheckState.Unchecked)
