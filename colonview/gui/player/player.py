"""The playhead. It follows the clock, and drops frames rather than fall behind."""

import time
from pathlib import Path

from PySide6.QtCore import QObject, QSize, Qt, QTimer, Signal
from PySide6.QtGui import QImage

from colonview.domain.recording import Recording
from colonview.domain.timetable import SECOND, Timetable
from colonview.gui.player.decoder import Decoder, Request

SPEEDS = (0.25, 0.5, 1.0, 2.0, 4.0, 8.0, 16.0, 32.0)
_TICK_MILLISECONDS = 5


class Player(QObject):
    """`frame` and `image` change together, and all that shows a label follows `frame`."""

    moved = Signal()
    motion_changed = Signal()

    def __init__(self, cache: Path, parent: QObject) -> None:
        super().__init__(parent)
        self.recording: Recording | None = None
        self.timetable = Timetable.at_rate(1, 1)
        self.frame = 0
        self.image = QImage()
        self.problem = ""
        self.direction = 0
        self.speed = 1.0
        self._wanted = 0
        self._era = 0
        self._room = QSize(1280, 720)
        self._origin = (0, 0)
        self._decoder = Decoder(cache, self)
        self._decoder.answered.connect(self._show)
        self._clock = QTimer(self, interval=_TICK_MILLISECONDS, timerType=Qt.TimerType.PreciseTimer)
        self._clock.timeout.connect(self._tick)

    @property
    def position(self) -> int:
        """The frame that an edit means: the one seen while playing, else the one asked for."""
        return self.frame if self.direction else self._wanted

    def load(self, recording: Recording | None, timetable: Timetable, frame: int) -> None:
        self.pause()
        self.recording, self.timetable = recording, timetable
        self.frame, self.image, self.problem = frame, QImage(), ""
        self._era += 1
        self._ask(frame)

    def close(self) -> None:
        self._clock.stop()
        self._era += 1
        self._decoder.close()

    def fit_into(self, room: QSize) -> None:
        """Decode no more pixels than the screen shows."""
        self._room = room
        self._ask(self._wanted)

    def seek(self, frame: int) -> None:
        self._ask(min(max(frame, 0), self.timetable.frame_count - 1))
        self._start_clock_at(self._wanted)

    def step(self, frames: int) -> None:
        self.pause()
        self.seek(self._wanted + frames)

    def skip(self, seconds: int) -> None:
        frame = self.timetable.frame_at(self.timetable.time_of(self._wanted) + seconds * SECOND)
        # A frame that lasts longer than the skip must not trap the playhead.
        self.seek(frame + 1 if frame == self._wanted and seconds > 0 else frame)

    def play(self, direction: int = 1) -> None:
        if direction > 0 and self._wanted == self.timetable.frame_count - 1:
            self._wanted = 0
        self.direction = direction
        self.seek(self._wanted)
        self._clock.start()
        self.motion_changed.emit()

    def pause(self) -> None:
        """Stop on the picture that is showing, whatever is on its way."""
        if self.direction:
            self._era += 1
            self._wanted = self.frame
            self._halt()

    def toggle(self) -> None:
        if self.direction:
            self.pause()
        else:
            self.play()

    def shuttle(self, direction: int) -> None:
        if self.direction == direction:
            self.change_speed(1)
        else:
            self.speed = 1.0
            self.play(direction)

    def change_speed(self, steps: int) -> None:
        self.set_speed(SPEEDS[min(max(SPEEDS.index(self.speed) + steps, 0), len(SPEEDS) - 1)])

    def set_speed(self, speed: float) -> None:
        self.speed = speed
        self._start_clock_at(self._wanted)
        self.motion_changed.emit()

    def _halt(self) -> None:
        self.direction = 0
        self._clock.stop()
        self.motion_changed.emit()

    def _start_clock_at(self, frame: int) -> None:
        self._origin = time.perf_counter_ns(), self.timetable.time_of(frame)

    def _tick(self) -> None:
        started, moment = self._origin
        moment += int((time.perf_counter_ns() - started) * self.speed * self.direction)
        if (frame := self.timetable.frame_at(moment)) != self._wanted:
            self._ask(frame)
        if not 0 <= moment < self.timetable.duration:
            self._halt()

    def _ask(self, frame: int) -> None:
        self._wanted = frame
        if self.recording:
            size = QSize(self.recording.width, self.recording.height)
            size.scale(size.boundedTo(self._room), Qt.AspectRatioMode.KeepAspectRatio)
            pixels = max(2, size.width()), max(2, size.height())
            self._decoder.request(Request(self.recording.parts, frame, pixels, self._era))

    def _show(self, request: Request, image: QImage, problem: str) -> None:
        if request.era == self._era:
            self.frame, self.image, self.problem = request.frame, image, problem
            self.moved.emit()
