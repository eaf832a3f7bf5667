"""The frames that each reader has had on screen. It is a record, not a label, so has no undo."""

import zlib

import numpy as np

from colonview.domain.coverage import Mask
from colonview.domain.recording import Recording
from colonview.store.database import Database


class ViewingStore:
    def __init__(self, database: Database) -> None:
        self._database = database

    def frames(self, recording: Recording, reader: str) -> Mask:
        """None of them, if pictures have since come in between."""
        packed = self._database.value(
            "SELECT frames FROM viewed WHERE recording = ? AND reader = ? AND frame_count = ?",
            *(recording.id, reader, recording.frame_count),
        )
        if packed is None:
            return np.zeros(recording.frame_count, bool)
        bits = np.frombuffer(zlib.decompress(packed), np.uint8)
        return np.unpackbits(bits, count=recording.frame_count).view(bool)

    def readers(self, recording: Recording) -> list[str]:
        rows = self._database.rows("SELECT reader FROM viewed WHERE recording = ?", recording.id)
        return [reader for (reader,) in rows]

    def add(self, recording: Recording, reader: str, frames: Mask) -> None:
        with self._database.transaction():
            packed = zlib.compress(np.packbits(frames | self.frames(recording, reader)).tobytes())
            self._database.rows(
                "INSERT OR REPLACE INTO viewed SELECT id, ?, ?, ? FROM recordings WHERE id = ?",
                *(reader, recording.frame_count, packed, recording.id),
            )
