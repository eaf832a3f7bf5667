"""Lesions' details and boxes. They show only where a span names their lesion."""

import json
from collections.abc import Mapping, Sequence

from colonview.domain.lesions import Box
from colonview.store.database import Database


class LesionStore:
    def __init__(self, database: Database) -> None:
        self._database = database

    def details(self, recording: int) -> dict[str, dict[str, str]]:
        rows = self._database.rows(
            "SELECT name, details FROM lesions WHERE recording = ?", recording
        )
        return {name: json.loads(details) for name, details in rows}

    def boxes(self, recording: int, frame: int) -> list[Box]:
        query = "SELECT frame, lesion, x0, y0, x1, y1 FROM boxes WHERE recording = ? AND frame = ?"
        return [Box(*row) for row in self._database.rows(query, recording, frame)]

    def set_details(self, recording: int, lesions: Mapping[str, Mapping[str, str]]) -> None:
        rows = [(recording, name, json.dumps(details)) for name, details in lesions.items()]
        self._database.for_each("INSERT OR REPLACE INTO lesions VALUES (?, ?, ?)", rows)

    def add_boxes(self, recording: int, boxes: Sequence[Box]) -> None:
        rows = [(recording, *box) for box in boxes]
        self._database.for_each("INSERT OR IGNORE INTO boxes VALUES (?, ?, ?, ?, ?, ?, ?)", rows)

    def move_frames(self, recording: int, frames: Sequence[int]) -> None:
        query = "DELETE FROM boxes WHERE recording = ? RETURNING frame, lesion, x0, y0, x1, y1"
        rows = self._database.rows(query, recording)
        self.add_boxes(recording, [Box(frames[frame], *rest) for frame, *rest in rows])
