"""One detector's scores: its figures, its curves, and each recording."""

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QWidget

from colonview.domain.files import Document
from colonview.domain.model_card import TRAINING, VALIDATION
from colonview.gui.models.finding_curves import FindingCurves
from colonview.gui.models.scores import STANDING
from colonview.gui.models.tables import Listing
from colonview.gui.widgets import Choice, button, column, row, text
from colonview.services.models.score_text import basis, each_finding, figures, percent, scored_part


class FindingScores(QWidget):
    recording_chosen = Signal(str)
    sequences_wanted = Signal()

    def __init__(self) -> None:
        super().__init__()
        self._shown: Document = {}
        self._names: list[str] = []
        self.basis = text(role="heading")
        self.figures = Listing("", "")
        self.figures.horizontalHeader().hide()
        self.figures.setSelectionMode(Listing.SelectionMode.NoSelection)
        self.curves = FindingCurves()
        self.recordings = Listing("Recording", "AUC", "Found", "False", "")
        self.recordings.setCursor(Qt.CursorShape.PointingHandCursor)
        self.recordings.cellClicked.connect(lambda n: self.recording_chosen.emit(self._names[n]))
        self.sequences = button("Best and worst sequences…", self.sequences_wanted.emit)
        self.finding = Choice()
        self.finding.activated.connect(self._fill)
        layout = row(
            column(self.finding, self.basis, self.figures, self.sequences),
            self.curves,
            column(text("Each recording; click to open", "heading"), self.recordings),
            spacing=14,
        )
        for place, share in enumerate((5, 8, 6)):
            layout.setStretch(place, share)
        self.setLayout(layout)

    def show_metrics(self, metrics: Document) -> None:
        if metrics == self._shown:
            return
        self._shown = metrics
        self.finding.clear()
        self.finding.addItems(list(each_finding(metrics)))
        self.finding.setVisible(self.finding.count() > 1)
        self._fill()

    @property
    def chosen(self) -> Document:
        """The metrics of the finding that is shown."""
        return each_finding(self._shown)[self.finding.currentText()]

    def _fill(self) -> None:
        metrics, scores = self.chosen, scored_part(self.chosen)
        self.basis.setText(
            ", ".join(filter(None, (f"Scores for {scores['target']}", basis(scores))))
        )
        self.figures.show_rows(list(figures(scores).items()))
        self.curves.show_scores([scores])
        sides = [metrics, *(metrics[side] for side in (VALIDATION, TRAINING) if side in metrics)]
        recordings = [each for side in sides for each in side["recordings"]]
        self._names = [each["name"] for each in recordings]
        self.recordings.show_rows(
            [
                [
                    *(r["name"], percent(r["auc"]), f"{r['lesions_found']} of {r['lesions']}"),
                    *(str(r["false_alarms"]), STANDING[r["side"]]),
                ]
                for r in recordings
            ]
        )
