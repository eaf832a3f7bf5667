"""Beside the picture: the question to answer, and the indicators as they stand."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QComboBox, QGridLayout, QLabel

from colonview.domain.indicators import BOTH, INCOMPLETE, LABELS
from colonview.domain.scheme import EVENTS
from colonview.gui.actions import Actions
from colonview.gui.checking.card import Card
from colonview.gui.checking.diagram import Diagram
from colonview.gui.checking.guide import Guide
from colonview.gui.checking.settling import Settling
from colonview.gui.state.review import Review
from colonview.gui.widgets import RIGHT, STRETCH, Panel, as_tooltip, column, text

_BRIEFLY = {BOTH: "part predicted", INCOMPLETE: "incomplete"}


class CheckPanel(Panel):
    def __init__(self, review: Review, guide: Guide, settling: Settling, actions: Actions) -> None:
        super().__init__()
        self._review = review
        self.card, self.diagram = Card(review, guide, settling, actions), Diagram(review)
        self.agreement, self.reader = text(role="quiet", wrap=True), QComboBox()
        self.reader.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.reader.textActivated.connect(review.compare_with)
        self.indicators: dict[str, tuple[QLabel, QLabel, QLabel]] = {}
        grid = self._grid = QGridLayout()
        grid.setVerticalSpacing(2)
        grid.setColumnStretch(0, 1)
        parts = self.card, self.reader, self.agreement, grid, self.diagram
        self.hold(column(*parts, STRETCH, margin=8, spacing=6))
        for signal in (
            guide.changed,
            settling.changed,
            review.candidates.judged,
            review.project.jobs_changed,
        ):
            signal.connect(self.follow)
        review.viewing.changed.connect(self._follow_viewing)

    def refresh(self) -> None:
        review = self._review
        if review.recording is None:
            return
        self.card.refresh()
        rules, values = (
            review.procedure.indicators,
            review.course.indicators(review.tracks[EVENTS].spans),
        )
        drawn = [("time_in", (name,)) for name in review.procedure.diagram]
        keys = [key for key, rule in rules.items() if (rule.function, rule.labels) not in drawn]
        if keys != list(self.indicators):
            self._lay_out(keys)
        for key, (title, value, source) in self.indicators.items():
            basis = values[key].basis
            title.setText(rules[key].title)
            value.setText(str(values[key]))
            source.setText(_BRIEFLY.get(basis, basis))
            source.setEnabled(basis != LABELS)
            source.setToolTip(as_tooltip(f"Source: {basis}." if basis else ""))
        self.diagram.refresh()
        second = review.readers.second
        self.agreement.setText(str(second.figures()) if second else "")
        self.agreement.setVisible(second is not None)
        self.reader.clear()
        self.reader.addItems(review.readers.names)
        self.reader.setCurrentText(second.reader if second else "")
        self.reader.setVisible(len(review.readers.names) > 1)

    def _follow_viewing(self) -> None:
        if self.isVisible():
            self.card.refresh()

    def _lay_out(self, keys: list[str]) -> None:
        for old in (label for labels in self.indicators.values() for label in labels):
            self._grid.removeWidget(old)
            old.hide()
            old.deleteLater()
        self.indicators = {
            k: (text(wrap=True), text(role="value"), text(role="basis")) for k in keys
        }
        for number, labels in enumerate(self.indicators.values()):
            for place, label in enumerate(labels):
                label.setAlignment(RIGHT if place else label.alignment())
                self._grid.addWidget(label, number, place)
