"""Beside the picture: the question to answer, and the indicators as they stand."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QComboBox, QGridLayout, QLabel

from colonview.analysis.indicators import BOTH, INCOMPLETE, LABELS, TITLES
from colonview.domain.scheme import CAPSULE, EVENTS
from colonview.gui.actions import Actions
from colonview.gui.checking.card import Card
from colonview.gui.checking.diagram import Diagram
from colonview.gui.checking.guide import Guide
from colonview.gui.checking.settling import Settling
from colonview.gui.review.review import Review
from colonview.gui.widgets import RIGHT, STRETCH, Panel, as_tooltip, column, text
from colonview.services.labels.second_reading import agreement_words

_BRIEFLY = {BOTH: "part predicted", INCOMPLETE: "incomplete"}


class CheckPanel(Panel):
    def __init__(self, review: Review, guide: Guide, settling: Settling, actions: Actions) -> None:
        super().__init__()
        self._review = review
        self.card, self.diagram = Card(review, guide, settling, actions), Diagram(review)
        self.agreement, self.reader = text(role="quiet", wrap=True), QComboBox()
        self.reader.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.reader.textActivated.connect(review.readers.compare_with)
        self.indicators: dict[str, tuple[QLabel, QLabel, QLabel]] = {}
        grid = QGridLayout()
        grid.setVerticalSpacing(2)
        for number, key in enumerate(key for key in TITLES if key != "ileum_s"):
            self.indicators[key] = text(TITLES[key]), text(role="value"), text(role="basis")
            for place, label in enumerate(self.indicators[key]):
                label.setAlignment(RIGHT if place else label.alignment())
                grid.addWidget(label, number, place)
        grid.setColumnStretch(0, 1)
        parts = self.card, self.reader, self.agreement, grid, self.diagram
        self.hold(column(*parts, STRETCH, margin=8, spacing=6))
        for signal in (
            guide.changed,
            settling.changed,
            review.suspects.judged,
            review.project.jobs_changed,
        ):
            signal.connect(self.follow)

    def refresh(self) -> None:
        review = self._review
        if review.recording is None:
            return
        self.card.refresh()
        capsule, course = review.recording.kind == CAPSULE, review.course
        values = course.capsule() if capsule else course.colonoscopy(review.tracks[EVENTS].spans)
        for key, labels in self.indicators.items():
            for label in labels:
                label.setVisible(key in values)
            if value := values.get(key):
                labels[1].setText(str(value))
                labels[2].setText(_BRIEFLY.get(value.basis, value.basis))
                labels[2].setEnabled(value.basis != LABELS)
                labels[2].setToolTip(as_tooltip(f"It rests on {value.basis}." * bool(value.basis)))
        self.diagram.setVisible(not capsule)
        self.diagram.refresh()
        second = review.readers.second
        self.agreement.setText(agreement_words(second.figures()) if second else "")
        self.agreement.setVisible(second is not None)
        self.reader.clear()
        self.reader.addItems(review.readers.names)
        self.reader.setCurrentText(second.reader if second else "")
        self.reader.setVisible(len(review.readers.names) > 1)
