"""One training with a chosen network, recipe and protocol. Retrain needs none of this."""

from PySide6.QtWidgets import QComboBox, QLineEdit, QWidget

from colonview.gui.dialogs.advanced import AdvancedDialog
from colonview.gui.dialogs.form import FormDialog
from colonview.gui.open_project import OpenProject
from colonview.gui.widgets import STRETCH, button, row
from colonview.services.learning import start_training
from colonview.services.recipes import saved_settings

_CHOICES = {
    "model": {
        "colontcn": "ColonTCN",
        "ms-colontcn": "MS-ColonTCN: with refinement stages",
        "tcn": "TCN: a baseline",
        "ms-tcn": "MS-TCN: a baseline",
        "asformer": "ASFormer: a transformer",
    },
    "recipe": {
        "quick": "Quick: fitted to this project and machine",
        "paper": "Paper: as published; it needs a GPU",
    },
    "protocol": {
        "holdout": "Hold some patients out",
        "5-fold": "Cross-validate: five folds of patients",
        "by-centre": "Cross-validate: each centre unseen in turn",
        "real-colon-5": "REAL-Colon's five folds",
        "real-colon-4": "REAL-Colon's four cohorts",
    },
}


class TrainDialog(FormDialog):
    def __init__(self, parent: QWidget, project: OpenProject) -> None:
        super().__init__(parent, "Train a model", "Train")
        self._project = project
        self.choices: dict[str, QComboBox] = {}
        saved = saved_settings(project.workspace)
        for (key, choices), title in zip(
            _CHOICES.items(), ("Network", "Recipe", "Scoring"), strict=True
        ):
            box = self.choices[key] = QComboBox()
            for value, words in choices.items():
                box.addItem(words, value)
            box.setCurrentIndex(max(0, box.findData(saved.get(key))))
            self.form.addRow(title, box)
        self.name = QLineEdit(placeholderText="optional")
        self.form.addRow("Name", self.name)
        advanced = button("Advanced…", lambda: AdvancedDialog(self, project.workspace).open())
        self.form.addRow("", row(advanced, STRETCH))

    def submit(self) -> bool:
        chosen = {key: box.currentData() for key, box in self.choices.items()}
        name, say = self.name.text().strip() or None, self._project.said.emit
        self._project.in_background(
            "Train",
            lambda own, _: start_training(own, chosen, name=name),
            lambda _: say("Training on the labels as they are now. You can keep working."),
        )
        return True
