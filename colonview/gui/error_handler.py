"""An error that nobody foresaw is logged and shown, and the work goes on."""

import logging
import sys
import threading
from contextlib import suppress
from logging.handlers import RotatingFileHandler
from pathlib import Path
from types import TracebackType

from PySide6.QtCore import QObject, Qt, Signal
from PySide6.QtWidgets import QWidget

from colonview.gui.widgets import tell

_LOG_BYTES = 1_000_000


class ErrorHandler(QObject):
    _happened = Signal(str)

    def __init__(self, window: QWidget, log: Path) -> None:
        super().__init__(window)
        self._window, self._file, self._seen = window, log, set[object]()
        self._log = logging.Logger("colonview")
        with suppress(OSError):
            log.parent.mkdir(parents=True, exist_ok=True)
            handler = RotatingFileHandler(log, "a", _LOG_BYTES, 2, "utf-8", delay=True)
            handler.setFormatter(logging.Formatter("%(asctime)s %(message)s"))
            self._log.addHandler(handler)
        # Queued, since the error may come from another thread, or from the middle of a paint.
        self._happened.connect(self._show, Qt.ConnectionType.QueuedConnection)
        sys.excepthook = self._note
        threading.excepthook = lambda it: self._note(it.exc_type, it.exc_value, it.exc_traceback)

    def _note(
        self, kind: type[BaseException], error: BaseException | None, trace: TracebackType | None
    ) -> None:
        """Each place once, or an error in painting would come sixty times a second."""
        while trace and trace.tb_next:
            trace = trace.tb_next
        place = kind, trace and (trace.tb_frame.f_code, trace.tb_lineno)
        if place not in self._seen:
            self._seen.add(place)
            self._log.error("Unexpected error", exc_info=error)
            self._happened.emit(f"{kind.__name__}: {error}"[:300])

    def _show(self, error: str) -> None:
        tell(
            self._window,
            "Something went wrong",
            f"{error}\n\nAll that was shown as saved is safe, and you can go on. The details are "
            f"in {self._file}. It can name recordings, so read it before you send it to anyone.",
        )
