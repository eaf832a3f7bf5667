"""All that has happened to a label set, in order. Nothing is ever taken out of it."""

from datetime import UTC, datetime
from typing import NamedTuple

from colonview.domain.review_status import CLOSED, IN_PROGRESS, NEW, STATUSES
from colonview.domain.timecode import local_time
from colonview.store.database import Database

EDITED, UNDID, REDID, REOPENED = "edited", "undid", "redid", "reopened"


class Event(NamedTuple):
    number: int
    """From 1."""
    time: str
    author: str
    action: str
    edit: int | None
    summary: str

    @property
    def words(self) -> str:
        if self.action == EDITED:
            return self.summary
        return ": ".join(filter(None, [self.action.capitalize(), self.summary]))

    @property
    def local_time(self) -> str:
        return local_time(self.time, zone=True)


class HistoryStore:
    def __init__(self, database: Database) -> None:
        self._database = database

    def events(self, label_set: int, most: int = -1) -> list[Event]:
        """The latest first."""
        query = (
            "SELECT number, time, author, action, edit, coalesce(summary, '') FROM history"
            " LEFT JOIN edits ON edits.id = edit WHERE label_set = ? ORDER BY number DESC LIMIT ?"
        )
        return [Event(*row) for row in self._database.rows(query, label_set, most)]

    def status(self, label_set: int) -> str:
        for event in self.events(label_set, 1):
            return event.action if event.action in STATUSES else IN_PROGRESS
        return NEW

    def reopen(self, label_set: int, author: str) -> None:
        if self.status(label_set) in CLOSED:
            self.add(label_set, author, REOPENED)

    def add(self, label_set: int, author: str, action: str, edit: int | None = None) -> None:
        if edit is not None:
            self.reopen(label_set, author)
        self._database.rows(
            "INSERT INTO history SELECT ?, coalesce(max(number), 0) + 1, ?, ?, ?, ?"
            " FROM history WHERE label_set = ?",
            *(label_set, datetime.now(UTC).isoformat(timespec="seconds"), author, action, edit),
            label_set,
        )
