"""Decoding, off the window's thread. The newest request replaces any that is still waiting."""

import threading
from dataclasses import dataclass
from pathlib import Path

from PySide6.QtCore import QObject, Signal
from PySide6.QtGui import QImage

from colonview.domain.errors import ColonviewError
from colonview.domain.recording import Part
from colonview.media.opening import open_reader
from colonview.media.source import Reader, Size


@dataclass(frozen=True)
class Request:
    parts: tuple[Part, ...]
    frame: int
    size: Size
    era: int
    """Answers from an earlier era are no longer wanted."""


class Decoder(QObject):
    answered = Signal(object, QImage, str)
    """The request, with its picture or else the reason why there is none."""

    def __init__(self, cache: Path, parent: QObject) -> None:
        super().__init__(parent)
        self._cache = cache
        self._waiting: Request | None = None
        self._closing = False
        self._news = threading.Condition()
        self._open: tuple[tuple[Part, ...], Reader] | None = None
        self._thread = threading.Thread(target=self._serve, name="decoder", daemon=True)
        self._thread.start()

    def request(self, request: Request) -> None:
        with self._news:
            self._waiting = request
            self._news.notify()

    def close(self) -> None:
        with self._news:
            self._closing = True
            self._news.notify()
        self._thread.join(2)

    def _serve(self) -> None:
        while True:
            with self._news:
                self._news.wait_for(lambda: self._waiting or self._closing)
                request, self._waiting = self._waiting, None
            if self._closing or request is None:
                self._release()
                return
            try:
                image, problem = self._decode(request), ""
            except Exception as error:  # Whatever a file does, the thread must answer and go on.
                readable = isinstance(error, ColonviewError)
                image, problem = QImage(), str(error) if readable else f"No picture: {error}"
            if not self._closing:
                self.answered.emit(request, image, problem)

    def _decode(self, request: Request) -> QImage:
        if self._open is None or self._open[0] != request.parts:
            self._release()
            self._open = request.parts, open_reader(request.parts, self._cache)
        picture = self._open[1].read(request.frame, request.size)
        height, width = picture.shape[:2]
        borrowed = QImage(
            picture.data, width, height, picture.strides[0], QImage.Format.Format_RGB888
        )
        return borrowed.convertToFormat(QImage.Format.Format_RGB32)

    def _release(self) -> None:
        if self._open:
            self._open[1].close()
            self._open = None
