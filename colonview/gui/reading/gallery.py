"""The candidates as pictures, most suspect first. The one under the pointer plays a short loop."""

from collections.abc import Iterable

import numpy as np
from PySide6.QtCore import (
    QAbstractListModel,
    QEvent,
    QModelIndex,
    QPersistentModelIndex,
    QRectF,
    QSize,
    Qt,
    QTimer,
    Signal,
)
from PySide6.QtGui import QMouseEvent, QPainter, QPen
from PySide6.QtWidgets import QListView, QStyledItemDelegate, QStyleOptionViewItem

from colonview.gui.reading.suspects import CLEARED, CONFIRMED, OPEN
from colonview.gui.review.review import Review
from colonview.gui.theme import colour, ink_on
from colonview.gui.widgets import CENTRE, LEFT, RIGHT

Index = QModelIndex | QPersistentModelIndex
_SIDE = 100
_LOOP = range(-4, 5)
_LOOP_MILLISECONDS = 130
_FEW = 30
_ROOT = QModelIndex()


class Gallery(QListView):
    chosen = Signal(int)

    def __init__(self, review: Review) -> None:
        super().__init__()
        self.review = review
        self.current: int | None = None
        self.hovered: int | None = None
        self._turn, self._states = 0, review.suspects.states
        self._rows = _Rows(self)
        self._loop = QTimer(self, interval=_LOOP_MILLISECONDS)
        self.setModel(self._rows)
        self.setItemDelegate(_Tile(self))
        self.setFlow(self.Flow.LeftToRight)
        self.setWrapping(True)
        self.setResizeMode(self.ResizeMode.Adjust)
        self.setUniformItemSizes(True)
        self.setSelectionMode(self.SelectionMode.NoSelection)
        self.setVerticalScrollMode(self.ScrollMode.ScrollPerPixel)
        self.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOn)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.setFrameShape(self.Shape.NoFrame)
        self.setMouseTracking(True)
        self.setMinimumSize(3 * (_SIDE + 6) + 18, _SIDE + 26)
        self.pressed.connect(lambda index: self.chosen.emit(index.row()))
        self._loop.timeout.connect(self._advance)
        review.suspects.changed.connect(self._reset)
        review.suspects.judged.connect(self._follow_verdicts)
        review.stills.arrived.connect(self._repaint)
        review.player.moved.connect(self._follow_playhead)

    def frame_of(self, number: int) -> int:
        """The one that a candidate's tile shows just now."""
        suspects = self.review.suspects
        frame = int(suspects.candidates.peaks[number])
        if number == self.hovered and suspects.prediction:
            frame += _LOOP[self._turn % len(_LOOP)] * suspects.prediction.stride
        return min(max(frame, 0), len(suspects.curve) - 1)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        index = self.indexAt(event.position().toPoint())
        self._hover(index.row() if index.isValid() else None)

    def leaveEvent(self, _: QEvent) -> None:
        self._hover(None)

    def _hover(self, number: int | None) -> None:
        if number != self.hovered:
            self.hovered, self._turn = number, _LOOP.index(0)
            self._loop.stop()
            if number is not None:
                self._loop.start()
            self._repaint()

    def _advance(self) -> None:
        self._turn += 1
        self._repaint_tiles([self.hovered])

    def _repaint(self) -> None:
        self.viewport().update()

    def _repaint_tiles(self, numbers: Iterable[int | None]) -> None:
        for number in numbers:
            if number is not None:
                self.update(self._rows.index(number))

    def _follow_verdicts(self) -> None:
        before, self._states = self._states, self.review.suspects.states
        if len(changed := np.flatnonzero(before != self._states)) > _FEW:
            self._repaint()
        else:
            self._repaint_tiles(changed.tolist())

    def _reset(self) -> None:
        self._hover(None)
        self._rows.beginResetModel()
        self._rows.count, self.current = len(self.review.suspects.candidates), None
        self._states = self.review.suspects.states
        self._rows.endResetModel()
        self._follow_playhead()

    def _follow_playhead(self) -> None:
        if (number := self.review.suspects.candidates.at(self.review.player.frame)) != self.current:
            before, self.current = self.current, number
            if number is not None and not self.review.player.direction:
                self.scrollTo(self._rows.index(number))
            self._repaint_tiles([before, number])


class _Rows(QAbstractListModel):
    count = 0

    def rowCount(self, parent: Index = _ROOT) -> int:
        return 0 if parent.isValid() else self.count

    def data(self, *_: object) -> None:
        return None


class _Tile(QStyledItemDelegate):
    def __init__(self, gallery: Gallery) -> None:
        super().__init__(gallery)
        self._gallery = gallery

    def sizeHint(self, option: QStyleOptionViewItem, _: Index) -> QSize:
        return QSize(_SIDE + 6, _SIDE + 7 + option.fontMetrics.height())

    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: Index) -> None:
        gallery, number = self._gallery, index.row()
        review, suspects = gallery.review, gallery.review.suspects
        if not review.recording:
            return
        area = QRectF(option.rect.left() + 3, option.rect.top() + 3, _SIDE, _SIDE)
        peak, state = int(suspects.candidates.peaks[number]), suspects.states[number]
        review.stills.draw(painter, area, review.recording, gallery.frame_of(number), peak)
        line = QRectF(area.left(), area.bottom() + 1, _SIDE, option.fontMetrics.height())
        if state == CLEARED and number != gallery.hovered:
            painter.fillRect(area, colour("well", 140))
        if state != OPEN:
            confirmed = state == CONFIRMED
            fill = colour(review.scheme.describe(suspects.target).colour if confirmed else "line")
            painter.fillRect(line, fill)
            painter.setPen(ink_on(fill))
            painter.drawText(line, CENTRE, "Confirmed" if confirmed else "Cleared")
        else:
            start, stop = suspects.candidates.frames(number)
            painter.setPen(colour("text"))
            painter.drawText(line, LEFT, f"{100 * suspects.candidates.scores[number]:.0f} %")
            painter.setPen(colour("quiet"))
            painter.drawText(line, RIGHT, f"{stop - start} fr.")
        if number == gallery.current:
            painter.setPen(QPen(colour("accent"), 2))
            painter.drawRect(QRectF(option.rect).adjusted(1, 1, -1, -1))
