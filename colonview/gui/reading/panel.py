"""Beside the picture: the detector's candidates, the verdicts, and how much has been read."""

import numpy as np
from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QCheckBox, QComboBox, QStackedWidget, QWidget

from colonview.domain.scheme import READ
from colonview.gui.actions import Actions
from colonview.gui.reading.gallery import Gallery
from colonview.gui.reading.suspects import CONFIRMED, OPEN
from colonview.gui.reading.verdicts import Verdicts
from colonview.gui.review.review import Review
from colonview.gui.start_screen import invitation
from colonview.gui.widgets import (
    STRETCH,
    ElidedText,
    as_tooltip,
    button,
    column,
    holder,
    row,
    text,
)
from colonview.services.models.score_text import share_of


class ReadingPanel(QWidget):
    def __init__(self, review: Review, verdicts: Verdicts, actions: Actions) -> None:
        super().__init__()
        self._review, self._suspects = review, review.suspects
        self.which, self.threshold = _Choice(), _Choice()
        self.which.activated.connect(lambda n: self._suspects.choose(*self._suspects.choices[n]))
        self.threshold.activated.connect(lambda: actions.attempt(self._set_threshold))
        self.threshold.opening.connect(self._show_thresholds)
        self.tally, self.standing = ElidedText(), text(role="quiet", wrap=True)
        self.gallery = Gallery(review)
        self.gallery.chosen.connect(verdicts.show)
        self.careful = QCheckBox("Slow down")
        self.careful.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.careful.setToolTip(as_tooltip(actions["careful"].text()))
        self.careful.clicked.connect(actions["careful"].trigger)
        actions["careful"].toggled.connect(self.careful.setChecked)
        verdict = row(
            button("Confirm (Y)", actions["confirm"], "primary"),
            button("Reject (X)", actions["reject"]),
            *(STRETCH, self.careful),
        )
        choices = row(self.which, self.threshold)
        self._predict = button("Predict this recording", actions["predict"], "primary")
        empty = invitation(
            "No candidates yet",
            "Mark polyps with P, or a range with I and O first. Mark what you have cleared as "
            "read. Retrain then learns to find more.",
            self._predict,
        )
        self._pages = QStackedWidget()
        self._pages.addWidget(holder(empty))
        self._pages.addWidget(
            holder(column(choices, self.standing, self.gallery, self.tally, verdict, spacing=4))
        )
        self.coverage = ElidedText("warning")
        self.clear_viewed = button("Mark viewed as read", actions["read_viewed"])
        self.viewed = text(role="quiet")
        footer = row(self.viewed, STRETCH, self.clear_viewed)
        self.setLayout(column(self._pages, self.coverage, footer, margin=6, spacing=4))
        self._suspects.changed.connect(self._show_choices)
        self._suspects.judged.connect(self._show_progress)
        review.viewing.changed.connect(self._show_progress)

    def _set_threshold(self) -> None:
        self._suspects.set_threshold(self.threshold.currentData())

    def _show_choices(self) -> None:
        review, suspects = self._review, self._suspects
        self._pages.setCurrentIndex(int(suspects.prediction is not None))
        kind = review.recording.kind if review.recording else None
        self._predict.setVisible(any(c.target and c.kind == kind for c in review.project.models))
        self.careful.setVisible(review.player.paced)
        self.which.clear()
        for name, target in suspects.choices:
            self.which.addItem(f"{review.scheme.describe(target).title}: {name}")
            if (name, target) == (suspects.name, suspects.target):
                self.which.setCurrentIndex(self.which.count() - 1)
        self.standing.setText(review.predictions.standing(suspects.name))
        self._show_thresholds()

    def _show_thresholds(self) -> None:
        box, chosen = self.threshold, self._suspects.threshold
        thresholds, source = self._suspects.thresholds()
        box.clear()
        for level, value in thresholds.items():
            box.addItem(f"{level:g} % specificity", value)
        if not (same := [n for n, value in enumerate(thresholds.values()) if value == chosen]):
            box.addItem(f"Above {100 * chosen:.0f} %", chosen)
        box.setCurrentIndex(same[-1] if same else len(thresholds))
        measured = f" Specificity is measured on {source}." if thresholds else ""
        box.setToolTip(as_tooltip(f"The threshold; or drag its line on the timeline.{measured}"))

    def _show_progress(self) -> None:
        review, states = self._review, self._suspects.states
        waiting, confirmed = (int((states == state).sum()) for state in (OPEN, CONFIRMED))
        self.tally.setText(
            f"{waiting:,} of {len(states):,} left to judge, {confirmed:,} confirmed"
            if len(states)
            else "No frame reaches the threshold."
        )
        read, viewed = review.tracks[READ].mask, review.viewing.frames
        cleared, seen = (share_of(int(np.count_nonzero(m)), len(m)) for m in (read, viewed))
        self.coverage.setText(f"Not a full read: {cleared} is marked as read.")
        self.coverage.setVisible(not read.all())
        self.viewed.setText(f"Viewed {seen}" + ", all read" * bool(read.all()))
        self.clear_viewed.setEnabled(not read.all())


class _Choice(QComboBox):
    opening = Signal()

    def __init__(self) -> None:
        super().__init__(minimumContentsLength=8)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.setSizeAdjustPolicy(self.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)

    def showPopup(self) -> None:
        self.opening.emit()
        super().showPopup()
