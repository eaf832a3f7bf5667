"""One run's scores: the three headline figures, each class, each recording, and the confusions."""

from PySide6.QtWidgets import QLabel, QWidget

from colonview.domain.files import Document
from colonview.domain.model_card import TEST, TRAINING, VALIDATION
from colonview.domain.scheme import Scheme
from colonview.gui.models.tables import ConfusionMatrix, Listing
from colonview.gui.widgets import STRETCH, LabelBars, as_tooltip, column, holder, row, text
from colonview.services.score_text import basis, percent

_FIGURES = {
    "wf1": ("wF1", "Agreement with the labels, each segment weighted by its frames. Best: 100."),
    "wjacc": ("wJacc", "Overlap with the labels, each segment weighted by its frames. Best: 100."),
    "wmape": ("WMAPE", "The mean error of the withdrawal time, in percent. Best: 0."),
}
_STANDING = {TRAINING: "trained on", VALIDATION: "validation", TEST: "held out", None: ""}


class Scores(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.basis = text(role="heading", wrap=True)
        self.figures: dict[str, QLabel] = {}
        tiles = []
        for key, (title, meaning) in _FIGURES.items():
            self.figures[key] = text(role="figure")
            tiles.append(holder(column(self.figures[key], text(title, "quiet"), spacing=0)))
            tiles[-1].setToolTip(as_tooltip(meaning))
        self.classes = LabelBars("", 1)
        self.confusion = ConfusionMatrix()
        self.recordings = Listing("Recording", "wF1", "WMAPE", "")
        layout = row(
            column(
                self.basis,
                row(*tiles),
                text("F1 of each segment", "heading"),
                self.classes,
                STRETCH,
            ),
            column(
                text("Labels (rows) against predictions, % of each row", "heading"), self.confusion
            ),
            column(text("Each recording", "heading"), self.recordings),
            spacing=18,
        )
        for place, share in enumerate((3, 5, 4)):
            layout.setStretch(place, share)
        self.setLayout(layout)

    def show_metrics(self, metrics: Document, scheme: Scheme) -> None:
        sides = [metrics, *(metrics[side] for side in (VALIDATION, TRAINING) if side in metrics)]
        shown = next((each for each in sides if each["frames"]), metrics)
        self.basis.setText(f"Scores ({basis(shown)})" if basis(shown) else "Scores")
        for key, figure in self.figures.items():
            figure.setText(percent(shown[key]))
        self.classes.show_values([(scheme.describe(name), f1) for name, f1 in shown["f1"].items()])
        self.confusion.show_counts(shown["confusion"], scheme)
        self.recordings.show_rows(
            [
                [
                    each["name"],
                    percent(each["wf1"]),
                    percent(each["wmape"]),
                    _STANDING[each["side"]],
                ]
                for side in sides
                for each in side["recordings"]
            ]
        )
