"""The picture, or a page of neighbouring ones."""

from collections.abc import Callable
from functools import partial, reduce
from operator import sub

from PySide6.QtCore import QPoint, QPointF, QRect, QRectF, QSize, Qt, Signal
from PySide6.QtGui import (
    QAction,
    QContextMenuEvent,
    QMouseEvent,
    QPainter,
    QPaintEvent,
    QPen,
    QRegion,
    QResizeEvent,
    QWheelEvent,
)
from PySide6.QtWidgets import QMenu, QSizePolicy, QWidget

from colonview.domain.errors import MissingPicturesError
from colonview.domain.lesions import Box
from colonview.gui.player.outline import outline_of
from colonview.gui.player.player import Player
from colonview.gui.theme import colour
from colonview.gui.widgets import CENTRE, STRETCH, button, column, row

_GUTTER = 2
_MOST_ZOOM = 12


class Screen(QWidget):
    painted = Signal(list)
    """The frames that have reached the screen."""
    spot_chosen = Signal(object, int)
    """A place in a picture, as shares of it, and its frame."""

    def __init__(
        self,
        player: Player,
        boxes: Callable[[int], list[tuple[Box, str]]],
        overlay: Callable[[QPainter, QRectF, int], None],
        find: QAction,
    ) -> None:
        super().__init__()
        self._player, self._boxes, self._overlay = player, boxes, overlay
        self._boxed, self.outlined = False, True
        self._zoom, self._shift = 1.0, QPointF()
        self._held: QPointF | None = None
        self.search = button("Find it…", find, "primary")
        self.search.hide()
        self.setLayout(column(STRETCH, 110, row(STRETCH, self.search, STRETCH), STRETCH))
        self.setMinimumSize(320, 200)
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Expanding)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setAttribute(Qt.WidgetAttribute.WA_OpaquePaintEvent)
        player.moved.connect(self._follow_player)
        player.motion_changed.connect(self.update)
        player.view_changed.connect(self.fit)

    def picture_area(self, frame: int | None = None) -> QRect:
        """Where a frame of the page is drawn; by default, the playhead's."""
        player = self._player
        place = (player.frame if frame is None else frame) - player.page[0]
        columns, rows, cell = self._grid()
        size = self._shape.scaled(cell, Qt.AspectRatioMode.KeepAspectRatio)
        size *= self._zoom
        exact = player.image.size() / self.devicePixelRatioF()
        if max(map(abs, ((exact - size).width(), (exact - size).height()))) <= 2:
            size = exact  # Stretching it by a pixel would blur it, and cost ten times as much.
        pitch = size + QSize(_GUTTER, _GUTTER)
        whole = QRect(0, 0, columns * pitch.width() - _GUTTER, rows * pitch.height() - _GUTTER)
        whole.moveCenter(self.rect().center() + self._shift.toPoint())
        corner = QPoint(place % columns * pitch.width(), place // columns * pitch.height())
        return QRect(whole.topLeft() + corner, size)

    def follow_boxes(self) -> None:
        recording = self._player.recording
        if (
            (recording and recording.stills)
            or self._boxed
            or any(map(self._boxes, self._player.page))
        ):
            self.update()

    def zoom(self, factor: float, around: QPointF | None = None) -> None:
        """Of a single picture."""
        before, most = self._zoom, _MOST_ZOOM if self._player.tiles == 1 else 1
        self._zoom = min(max(before * factor, 1), most)
        fixed = QPointF() if around is None else around - QRectF(self.rect()).center()
        self._shift = fixed + (self._shift - fixed) * (self._zoom / before)
        hand, arrow = Qt.CursorShape.OpenHandCursor, Qt.CursorShape.ArrowCursor
        self.setCursor(hand if self._zoom > 1 else arrow)
        self.resizeEvent()

    def fit(self) -> None:
        self.zoom(0)

    def resizeEvent(self, _: QResizeEvent | None = None) -> None:
        self._player.fit_into(self._grid()[2] * (self.devicePixelRatioF() * self._zoom))
        self._pan(self._shift)

    def wheelEvent(self, event: QWheelEvent) -> None:
        self.zoom(1.25 ** (event.angleDelta().y() / 120), event.position())

    def mousePressEvent(self, event: QMouseEvent) -> None:
        player, self._held = self._player, event.position() - self._shift
        for frame in player.page if player.tiles > 1 else ():
            if self.picture_area(frame).contains(event.position().toPoint()):
                player.pause()
                player.seek(frame)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if self._held is not None:
            self._pan(event.position() - self._held)

    def contextMenuEvent(self, event: QContextMenuEvent) -> None:
        self._player.pause()
        for frame in self._player.page:
            if (area := self.picture_area(frame)).contains(event.pos()):
                inside = event.pos() - area.topLeft()
                spot = inside.x() / area.width(), inside.y() / area.height()
                menu = QMenu(self)
                menu.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
                menu.addAction(
                    "Find more like this spot", partial(self.spot_chosen.emit, spot, frame)
                )
                menu.popup(event.globalPos())

    def mouseDoubleClickEvent(self, _: QMouseEvent) -> None:
        self._player.show_tiles(1)

    def paintEvent(self, _: QPaintEvent) -> None:
        player = self._player
        self._boxed = False
        with QPainter(self) as painter:
            shown = {
                frame: self.picture_area(frame)
                for frame, image in zip(player.page, player.images, strict=True)
                if not image.isNull()
            }
            painter.setClipRegion(reduce(sub, map(QRegion, shown.values()), QRegion(self.rect())))
            painter.fillRect(self.rect(), colour("screen"))
            painter.setClipping(False)
            painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform)
            for frame, area in shown.items():
                self._draw_frame(painter, frame, area)
            if len(shown) < len(player.page):
                painter.setPen(colour("quiet"))
                area = self.rect().adjusted(40, 0, -40, 0)
                painter.drawText(
                    area, CENTRE | Qt.TextFlag.TextWordWrap, str(player.problem or "Opening…")
                )
        self.painted.emit(list(shown))

    @property
    def _shape(self) -> QSize:
        recording = self._player.recording
        return QSize(*recording.size).expandedTo(QSize(1, 1)) if recording else self.size()

    def _follow_player(self) -> None:
        self.search.setVisible(isinstance(self._player.problem, MissingPicturesError))
        if self._player.thorough:
            self.repaint()  # A busy machine could put off an update until the next page has come.
        else:
            self.update()

    def _pan(self, shift: QPointF) -> None:
        """No further than leaves the screen covered."""
        spare = (self.picture_area().size() - self.size()).expandedTo(QSize(0, 0)) / 2
        x, y = spare.width(), spare.height()
        self._shift = QPointF(min(max(shift.x(), -x), x), min(max(shift.y(), -y), y))
        self.update()

    def _grid(self) -> tuple[int, int, QSize]:
        """The columns and rows that make the pictures largest, and the room for each."""
        tiles, shape, grids = self._player.tiles, self._shape, []
        for columns in range(1, tiles + 1):
            rows = -(-tiles // columns)
            across, down = (self.width() + _GUTTER) // columns, (self.height() + _GUTTER) // rows
            grids.append((columns, rows, QSize(across - _GUTTER, down - _GUTTER)))
        return max(
            grids, key=lambda g: shape.scaled(g[2], Qt.AspectRatioMode.KeepAspectRatio).width()
        )

    def _draw_frame(self, painter: QPainter, frame: int, area: QRect) -> None:
        player = self._player
        painter.drawImage(area, player.images[frame - player.page[0]])
        self._overlay(painter, QRectF(area), frame)
        recording = player.recording
        if self.outlined and recording and recording.field and not player.direction:
            painter.setPen(QPen(colour("accent", 150), 1, Qt.PenStyle.DashLine))
            painter.drawPath(outline_of(recording.field, QRectF(area), recording.width))
        for box, caption in self._boxes(frame):
            self._draw_box(painter, area, box, caption)
            self._boxed = True
        if player.above_threshold is not None and player.above_threshold[frame]:
            corner = area.topRight() + QPoint(-11, 3)
            painter.fillRect(QRect(corner, QSize(9, 9)), colour("warning"))
        if player.tiles > 1 and frame == player.frame and not player.direction:
            painter.setPen(QPen(colour("accent"), 2))
            painter.drawRect(area.adjusted(1, 1, -1, -1))

    def _draw_box(self, painter: QPainter, area: QRect, box: Box, caption: str) -> None:
        assert self._player.recording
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
