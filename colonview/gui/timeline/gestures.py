"""What the mouse does on the timeline."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from PySide6.QtCore import QObject, QPoint, QPointF, Qt, Signal
from PySide6.QtGui import QMouseEvent

from colonview.domain.spans import Span
from colonview.gui.review.review import Review
from colonview.gui.timeline.readout import Readout

if TYPE_CHECKING:
    from colonview.gui.timeline.timeline import Timeline

_GRAB_PIXELS = 6


class Gestures(QObject):
    transition_dropped = Signal(int, int)
    menu_wanted = Signal(QPoint)

    def __init__(self, timeline: "Timeline", review: Review) -> None:
        super().__init__(timeline)
        self._timeline, self._review = timeline, review
        self.readout = Readout(timeline, review)
        self._drag: Callable[[QPointF], None] | None = None
        self._drop: Callable[[], None] | None = None
        review.opened.connect(self._forget)

    @property
    def dragging(self) -> bool:
        return self._drag is not None

    def press(self, event: QMouseEvent) -> None:
        if self.dragging:
            return
        pixel = event.position()
        self.readout.hide()
        self._timeline.setFocus()
        if event.button() == Qt.MouseButton.RightButton:
            self._review.player.pause()
            self._scrub(pixel)
            self.menu_wanted.emit(event.globalPosition().toPoint())
        elif event.button() == Qt.MouseButton.MiddleButton:
            self._begin_pan(pixel)
        elif event.modifiers() & Qt.KeyboardModifier.ShiftModifier:
            self._begin_marking(pixel)
        elif (transition := self._transition_at(pixel)) is not None:
            self._begin_moving(transition, pixel)
        else:
            self._scrub(pixel)
            self._drag = self._scrub

    def move(self, event: QMouseEvent) -> None:
        pixel = event.position()
        if self._drag:
            self._drag(pixel)
            return
        grabs = self._transition_at(pixel) is not None
        self._timeline.setCursor(
            Qt.CursorShape.SplitHCursor if grabs else Qt.CursorShape.ArrowCursor
        )
        self.readout.show_frame(self._frame_at(pixel), int(pixel.x()))

    def release(self, event: QMouseEvent) -> None:
        drop = self._drop
        self._forget()
        if drop:
            drop()

    def double_click(self, event: QMouseEvent) -> None:
        """Mark the segment under the pointer, labelled or predicted."""
        review, frame = self._review, self._frame_at(event.position())
        row = self._timeline.row_at(self._timeline.place_of(event.position()))
        predicted = review.prediction if row is self._timeline.predicted else None
        piece = (predicted.segments if predicted else review.segments).at(frame)
        review.mark(piece.start, piece.last)

    def _forget(self) -> None:
        self._drag = self._drop = None

    def _frame_at(self, pixel: QPointF) -> int:
        frame = int(self._timeline.place_of(pixel).x())
        return min(max(frame, 0), self._review.segments.frame_count - 1)

    def _transition_at(self, pixel: QPointF) -> int | None:
        timeline, place = self._timeline, self._timeline.place_of(pixel)
        row, segments = timeline.row_at(place), self._review.segments
        if row is timeline.phases:
            segments = segments.phases(self._review.scheme)
        elif row is not timeline.labels:
            return None
        if (nearest := segments.nearest_transition(place.x())) is None:
            return None
        distance = abs(timeline.pixel_of(nearest, timeline.labels).x() - pixel.x())
        return nearest if distance <= _GRAB_PIXELS else None

    def _scrub(self, pixel: QPointF) -> None:
        span, frame = self._span_at(pixel), self._frame_at(pixel)
        self._review.player.seek(min(max(frame, span.start), span.last) if span else frame)
        self._review.pick(span)

    def _span_at(self, pixel: QPointF) -> Span | None:
        """The finding or event under the pointer, even one narrower than a pixel."""
        timeline = self._timeline
        row = timeline.row_at(timeline.place_of(pixel))
        low, high = (timeline.place_of(pixel + QPointF(x, 0)).x() for x in (-2, 2))
        for track, spans in self._review.others.items():
            if timeline.tracks[track] is row:
                near = (span for span in spans if span.start <= high and span.stop >= low)
                return min(near, key=lambda span: span.stop - span.start, default=None)
        return None

    def _begin_pan(self, pixel: QPointF) -> None:
        timeline = self._timeline
        held = timeline.place_of(pixel).x()

        def drag(now: QPointF) -> None:
            left, right = timeline.frames_in_view
            timeline.show_frames(left + held - timeline.place_of(now).x(), right - left)

        self._drag = drag

    def _begin_marking(self, pixel: QPointF) -> None:
        review, first = self._review, self._frame_at(pixel)
        review.player.pause()

        def drag(now: QPointF) -> None:
            review.player.seek(self._frame_at(now))
            review.mark(first, self._frame_at(now))

        self._drag = drag

    def _begin_moving(self, transition: int, pixel: QPointF) -> None:
        review, stored = self._review, self._review.segments
        room = stored.room_for(transition)
        # Relative to where it was taken hold of, so that a mere click moves nothing.
        held = self._timeline.place_of(pixel).x()
        to = transition

        def drag(now: QPointF) -> None:
            nonlocal to
            wish = transition + round(self._timeline.place_of(now).x() - held)
            to = min(max(wish, room.start), room.stop - 1)
            review.player.seek(to)
            review.picked = to
            review.show_segments(stored.move_transition(transition, to))

        def drop() -> None:
            if to != transition:
                self.transition_dropped.emit(transition, to)
            else:
                review.reload_labels()

        review.player.pause()
        drag(pixel)
        self._drag, self._drop = drag, drop
