"""The open video's copy for scrubbing: what it has so far, and the process that adds to it."""

import json
import os
import subprocess
import threading
from contextlib import suppress

from PySide6.QtCore import QObject, QTimer, Signal

from colonview.domain.recording import Recording
from colonview.jobs.processes import NO_CONSOLE, module_command
from colonview.media.scrub_copy import PIECE, Copy
from colonview.services.recordings.copies import copies_limit
from colonview.services.workspace import Workspace

_POLL_MILLISECONDS = 700


class Copier(QObject):
    changed = Signal()
    stopped = Signal(str)

    def __init__(self, workspace: Workspace, parent: QObject) -> None:
        super().__init__(parent)
        self._workspace = workspace
        self._recording: Recording | None = None
        self.copy: Copy | None = None
        self.pieces: set[int] = set()
        self._process: subprocess.Popen[bytes] | None = None
        self._given_up, self._playhead, self._told = False, 0, -1
        self._timer = QTimer(self, interval=_POLL_MILLISECONDS)
        self._timer.timeout.connect(self.look)

    @property
    def share(self) -> float:
        """How much of the copy there is."""
        return len(self.pieces) / -(-self._recording.frame_count // PIECE) if self._recording else 1

    def has(self, frame: int) -> bool:
        return frame // PIECE in self.pieces

    def open(self, recording: Recording | None) -> None:
        """Building starts a moment later, so that leafing through recordings starts nothing."""
        self._end_process()
        self._timer.stop()
        self._recording, self._given_up = recording, False
        self.copy = Copy(self._workspace.cache, recording.digest) if recording else None
        self.pieces = self.copy.pieces() if self.copy else set()
        if self.copy:
            self._timer.start()
            with suppress(OSError):  # Marks it as recently used.
                os.utime(self.copy.folder)
        self.changed.emit()

    def restart(self) -> None:
        self.open(self._recording)

    def follow(self, frame: int) -> None:
        self._playhead = frame

    def look(self) -> None:
        if self.copy and (pieces := self.copy.pieces()) != self.pieces:
            self.pieces = pieces
            self.changed.emit()
        if self._process and self._process.poll() is not None:
            reason, failed = self._process.communicate()[0], self._process.returncode
            self._process = None
            if reason or failed:
                self._give_up(json.loads(reason) if reason else "its builder failed")
        elif self._process:
            self._tell_playhead()
        elif self.share < 1 and not self._given_up and (limit := copies_limit(self._workspace)):
            self._start_process(limit)

    def _give_up(self, reason: str) -> None:
        self._given_up = True
        self.stopped.emit(f"Jumps may be slow, because the copy for scrubbing stopped: {reason}.")

    def _start_process(self, limit: int) -> None:
        assert self._recording
        parts = [part.to_row() for part in self._recording.parts]
        order = [parts, str(self._workspace.cache), self._recording.digest, limit, self._playhead]
        command = module_command("colonview.media.scrub_builder", json.dumps(order))
        try:
            self._process = subprocess.Popen(
                command, 0, stdin=subprocess.PIPE, stdout=subprocess.PIPE, creationflags=NO_CONSOLE
            )
        except OSError as error:
            self._give_up(str(error))

    def _tell_playhead(self) -> None:
        if self._process and self._process.stdin and self._playhead != self._told:
            self._told = self._playhead
            with suppress(OSError):
                self._process.stdin.write(b"%d\n" % self._playhead)

    def _end_process(self) -> None:
        if self._process:
            self._process.kill()
            threading.Thread(target=self._process.communicate, daemon=True).start()
            self._process = None
