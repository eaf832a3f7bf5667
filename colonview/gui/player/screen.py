"""The picture."""

from collections.abc import Callable

from PySide6.QtCore import QRect, QRectF, QSize, Qt
from PySide6.QtGui import QPainter, QPaintEvent, QPen, QResizeEvent
from PySide6.QtWidgets import QSizePolicy, QWidget

from colonview.domain.lesions import Box
from colonview.gui.player.player import Player
from colonview.gui.theme import colour
from colonview.gui.widgets import CENTRE


class Screen(QWidget):
    def __init__(self, player: Player, boxes: Callable[[int], list[tuple[Box, str]]]) -> None:
        super().__init__()
        self._player, self._boxes = player, boxes
        self.setMinimumSize(320, 200)
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Expanding)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setAttribute(Qt.WidgetAttribute.WA_OpaquePaintEvent)
        player.moved.connect(self.update)

    def picture_area(self) -> QRect:
        size = self._player.image.size().scaled(self.size(), Qt.AspectRatioMode.KeepAspectRatio)
        area = QRect(0, 0, size.width(), size.height())
        area.moveCenter(self.rect().center())
        return area

    def resizeEvent(self, _: QResizeEvent) -> None:
        ratio = self.devicePixelRatioF()
        self._player.fit_into(QSize(round(self.width() * ratio), round(self.height() * ratio)))

    def paintEvent(self, _: QPaintEvent) -> None:
        with QPainter(self) as painter:
            painter.fillRect(self.rect(), colour("screen"))
            if self._player.image.isNull():
                painter.setPen(colour("quiet"))
                area = self.rect().adjusted(40, 0, -40, 0)
                message = self._player.problem or "Opening…"
                painter.drawText(area, CENTRE | Qt.TextFlag.TextWordWrap, message)
            else:
                painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform)
                painter.drawImage(self.picture_area(), self._player.image)
                for box, caption in self._boxes(self._player.frame):
                    self._draw_box(painter, box, caption)

    def _draw_box(self, painter: QPainter, box: Box, caption: str) -> None:
        assert self._player.recording
        area = self.picture_area()
        scale = area.width() / self._player.recording.width
        edges = (box.left, box.top, box.right - box.left, box.bottom - box.top)
        outline = QRectF(*(scale * edge for edge in edges)).translated(area.topLeft())
        painter.setPen(QPen(colour("box"), 2))
        painter.drawRect(outline)
        tag = QRectF(painter.fontMetrics().boundingRect(caption)).adjusted(-4, 0, 4, 0)
        tag.moveTo(
            min(outline.left() - 1, self.width() - tag.width()),
            max(0, outline.top() - tag.height()),
        )
        painter.fillRect(tag, colour("box"))
        painter.setPen(colour("well"))
        painter.drawText(tag, CENTRE, caption)
