"""The picture."""

from PySide6.QtCore import QRect, QSize, Qt
from PySide6.QtGui import QPainter, QPaintEvent, QResizeEvent
from PySide6.QtWidgets import QSizePolicy, QWidget

from colonview.gui.player.player import Player
from colonview.gui.theme import colour
from colonview.gui.widgets import CENTRE


class Screen(QWidget):
    def __init__(self, player: Player) -> None:
        super().__init__()
        self._player = player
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
