"""Beside the picture: BBPS, landmark pictures, lesions and the examination's particulars."""

from collections.abc import Callable
from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QGridLayout, QListWidget, QPushButton, QWidget

from colonview.domain import examination
from colonview.domain.examination import BBPS_REGIONS, BBPS_SCORES
from colonview.domain.lesions import Lesion, describe_lesion
from colonview.domain.questions import NOT_RECORDED
from colonview.domain.scheme import CAPSULE, EVENTS, INTERVENTION, WASHING
from colonview.gui.actions import Actions
from colonview.gui.exam.commands import ExamCommands
from colonview.gui.review.review import Review
from colonview.gui.widgets import (
    STRETCH,
    ElidedText,
    Panel,
    as_tooltip,
    button,
    column,
    holder,
    row,
    text,
)
from colonview.services.reports.contents import landmark_frame


class ExamPanel(Panel):
    def __init__(self, review: Review, commands: ExamCommands, actions: Actions) -> None:
        super().__init__()
        self._review, self._commands, self._actions = review, commands, actions
        self.particulars, self.total = ElidedText(), text(role="quiet")
        self.scores: dict[tuple[str, int], QPushButton] = {}
        self.regions: dict[str, QPushButton] = {}
        heading = row(text("Preparation (BBPS)", "heading"), STRETCH, self.total)
        self._bbps = holder(column(heading, *map(self._region, BBPS_REGIONS), spacing=2))
        self._grid = QGridLayout()
        self._grid.setSpacing(2)
        self._grid.setColumnStretch(0, 1)
        self.landmarks: dict[str, tuple[QPushButton, QPushButton]] = {}
        self._found: list[Lesion] = []
        self.lesions = QListWidget()
        self.lesions.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.lesions.setMinimumHeight(44)
        self.lesions.setSizePolicy(
            self.sizePolicy().Policy.Ignored, self.sizePolicy().Policy.Ignored
        )
        self.lesions.clicked.connect(lambda: self._with_lesion(lambda it: commands.show(it.frame)))
        self.lesions.doubleClicked.connect(lambda: self._with_lesion(commands.describe))
        self.lesions.currentRowChanged.connect(self._enable)
        self.describe, self.again, self.remove = (
            self._button(title, partial(self._with_lesion, act))
            for title, act in (
                ("Edit…", commands.describe),
                ("Seen here too", commands.add_sighting),
                ("Remove", commands.remove),
            )
        )
        self.new = self._button("New…", lambda: commands.describe(None))
        self.new.setToolTip(as_tooltip("A lesion in this frame or the marked range.   Shift+P"))
        events = [
            self._button(title, partial(actions.run, f"mark {name}"))
            for title, name in (("Intervention (U)", INTERVENTION), ("Washing (H)", WASHING))
        ]
        self._events = holder(row(text("Range is", "quiet"), *events, STRETCH, spacing=4))
        top = row(self.particulars, button("Edit…", actions["particulars"], "small"))
        top.setStretch(0, 1)
        layout = column(
            *(top, self._bbps, text("Landmark pictures", "heading"), self._grid),
            *(text("Lesions", "heading"), self.lesions),
            row(self.new, self.describe, self.again, self.remove, spacing=4),
            self._events,
            margin=8,
            spacing=4,
        )
        layout.setStretchFactor(self.lesions, 1)
        self.hold(layout)
        review.opened.connect(self._show_landmarks)
        review.labels_changed.connect(self.follow)

    def refresh(self) -> None:
        review, entries = self._review, self._review.entries
        colonoscopy = bool(review.recording and review.recording.kind != CAPSULE)
        self._bbps.setVisible(colonoscopy)
        self._events.setVisible(colonoscopy)
        given = (q.words(entries[q.key]) for q in examination.PARTICULARS if q.key in entries)
        self.particulars.setText(", ".join(given) or "Age, sex, endoscopist, notes")
        for (region, score), each in self.scores.items():
            each.setChecked(entries.get(region) == score)
        total = examination.bbps_total(entries)
        verdict = {True: ", adequate", False: ", inadequate", None: ""}
        adequate = verdict[examination.adequate_preparation(entries)]
        self.total.setText(NOT_RECORDED if total is None else f"{total:g}{adequate}")
        for name, (title, take) in self.landmarks.items():
            taken = self._frame_of(name) is not None
            title.setEnabled(taken)
            take.setText("Retake" if taken else "Take")
        self._show_lesions()

    def _button(self, title: str, act: Callable[[], object]) -> QPushButton:
        def press() -> None:
            self._actions.attempt(act)
            self.refresh()

        return button(title, press, "small")

    def _region(self, region: str) -> QWidget:
        title = f"▶ {region.removeprefix('bbps_').capitalize()}"
        play = self.regions[region] = button(
            title, partial(self._commands.play_region, region), "flat"
        )
        play.setToolTip(as_tooltip(f"Play only {', '.join(BBPS_REGIONS[region])}"))
        line = row(play, spacing=2)
        line.setStretch(0, 1)
        for score, meaning in enumerate(BBPS_SCORES):
            made = self._button(f" {score} ", partial(self._commands.score, region, score))
            made.setCheckable(True)
            made.setToolTip(as_tooltip(meaning))
            line.addWidget(made)
            self.scores[region, score] = made
        return holder(line)

    def _frame_of(self, landmark: str) -> int | None:
        return landmark_frame(self._review.tracks[EVENTS].spans, landmark)

    def _show_landmarks(self) -> None:
        for old in (each for pair in self.landmarks.values() for each in pair):
            self._grid.removeWidget(old)
            old.hide()
            old.deleteLater()
        self.landmarks = {}
        for number, label in enumerate(self._review.scheme.landmarks):
            title = button(label.title, partial(self._go_to, label.name), "flat")
            take = self._button("", partial(self._commands.take_landmark, label.name))
            take.setToolTip(as_tooltip("Use the frame on screen"))
            self._grid.addWidget(title, number, 0)
            self._grid.addWidget(take, number, 1)
            self.landmarks[label.name] = title, take
        self.follow()

    def _go_to(self, landmark: str) -> None:
        self._commands.show(self._frame_of(landmark))

    def _show_lesions(self) -> None:
        before, chosen = {each.name for each in self._found}, self.lesions.currentRow()
        self._found = self._commands.lesions
        self.lesions.clear()
        for number, each in enumerate(self._found):
            seen = f" (seen {len(each.sightings)} times)" * (len(each.sightings) > 1)
            about = describe_lesion(each.details) or "not described"
            name = each.name or f"Polyp at frame {each.frame:,}"
            self.lesions.addItem(f"{name}: {about}{seen}")
            chosen = chosen if each.name in before else number
        self.lesions.setCurrentRow(min(chosen, len(self._found) - 1))
        self._enable()

    def _enable(self) -> None:
        chosen = self.lesions.currentRow()
        for each in (self.describe, self.again, self.remove):
            each.setEnabled(0 <= chosen < len(self._found))
        self.again.setEnabled(self.again.isEnabled() and bool(self._found[chosen].name))

    def _with_lesion(self, act: Callable[[Lesion], object]) -> None:
        act(self._found[self.lesions.currentRow()])
