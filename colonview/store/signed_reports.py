"""Each report as it was signed, by the number of that event in the recording's history."""

import json

from colonview.domain.records import Json
from colonview.store.database import Database


class SignedReportStore:
    def __init__(self, database: Database) -> None:
        self._database = database

    def get(self, recording: int, event: int) -> Json | None:
        query = "SELECT report FROM signed_reports WHERE recording = ? AND event = ?"
        text = self._database.value(query, recording, event)
        return dict(json.loads(text)) if text else None

    def add(self, recording: int, event: int, report: Json) -> None:
        query = "INSERT INTO signed_reports VALUES (?, ?, ?)"
        self._database.rows(query, recording, event, json.dumps(report))
