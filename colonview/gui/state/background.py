"""Slow work on a thread of its own, so that no wait blocks the window."""

from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, TypeVar

from PySide6.QtCore import QObject, Qt, Signal

from colonview.domain.errors import ColonviewError
from colonview.services.progress import Progress

Result = TypeVar("Result")


class _AbandonedError(Exception):
    """Ends a background task at its next report of progress, because the window is closing."""


class BackgroundTasks(QObject):
    """One at a time, in the order asked. Results arrive on the window's thread."""

    progressed = Signal(str, float)
    idle = Signal()
    failed = Signal(str, str)
    _ended = Signal(str, object, object)

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.pending = 0
        self._closing = False
        self._thread = ThreadPoolExecutor(1, "background")
        self._ended.connect(self._finish, Qt.ConnectionType.QueuedConnection)

    def run(
        self,
        title: str,
        work: Callable[[Progress], Result],
        done: Callable[[Result], object],
        quiet: bool = False,
    ) -> None:
        told = "", -1.0

        def report(subject: str, share: float) -> None:
            nonlocal told
            if self._closing:
                raise _AbandonedError
            if (news := (subject, round(share, 3))) != told:
                told = news
                self.progressed.emit(f"{title}: {subject}", share)

        self.pending += 1
        if not quiet:
            self.progressed.emit(title, 0)
        future = self._thread.submit(work, report)
        future.add_done_callback(
            lambda _: None if self._closing else self._ended.emit(title, future, done)
        )

    def close(self, wait: bool = True) -> None:
        self._closing = True
        self._thread.shutdown(wait, cancel_futures=True)

    def _finish(self, title: str, future: Future[Any], done: Callable[[Any], object]) -> None:
        self.pending -= 1
        if self._closing:
            return
        if not self.pending:
            self.idle.emit()
        try:
            done(future.result())
        except (ColonviewError, OSError) as error:
            self.failed.emit(title, str(error))
