"""The imports and merges that can be taken back, and the recordings that must stay away."""

import hashlib
import json
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from colonview.domain.recording import Recording
from colonview.store.database import Database
from colonview.store.history import now

REMOVED, ERASED = "removed", "erased"


class PastTransfer(NamedTuple):
    number: int
    time: str
    summary: str
    edits: range
    added: Mapping[int, str]
    """The recordings that it added: by id, the digest of the pictures that each came with."""
    prediction: str
    """One that it added."""
    details: Mapping[int, list[dict[str, str]]]
    """By recording, those that it set: before, and after. An erasure drops them all."""
    features: list[str]
    """The files of a user's own features that it added."""


class TransferStore:
    def __init__(self, database: Database) -> None:
        self._database = database

    def last_ids(self) -> tuple[int, int]:
        """Of edits, and of recordings."""
        last = dict(self._database.rows("SELECT name, seq FROM sqlite_sequence"))
        return last.get("edits", 0), last.get("recordings", 0)

    def add(
        self,
        summary: str,
        edits: range,
        added: Mapping[int, str],
        prediction: str,
        details: Mapping[int, object],
        features: Iterable[str],
    ) -> None:
        self._database.rows(
            "INSERT INTO transfers VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?)",
            *(now(), summary, edits.start, edits.stop - 1),
            *(json.dumps(added), prediction, json.dumps(details), json.dumps(sorted(features))),
        )

    def all(self) -> list[PastTransfer]:
        """The latest first."""
        rows = self._database.rows("SELECT * FROM transfers ORDER BY id DESC")
        return [
            PastTransfer(
                number,
                time,
                summary,
                range(first, last + 1),
                _by_id(added),
                name,
                _by_id(details),
                json.loads(features),
            )
            for number, time, summary, first, last, added, name, details, features in rows
        ]

    def remove(self, transfer: PastTransfer) -> None:
        self._database.rows("DELETE FROM transfers WHERE id = ?", transfer.number)

    def touched_by(self, transfer: PastTransfer) -> list[tuple[int, int]]:
        """Each recording and label set in which some of it is not yet undone."""
        return self._database.rows(
            "SELECT DISTINCT recording, id FROM changes JOIN label_sets ON id = label_set"
            " WHERE edit BETWEEN ? AND ? AND state = 'done'",
            *(transfer.edits.start, transfer.edits.stop - 1),
        )

    def note_gone(self, marks: Iterable[str], how: str) -> None:
        """`marks` are a recording's pseudonym, and the digest of any pictures."""
        for each in marks:
            self._database.set_setting(gone_key(each), how)

    def how_gone(self, marks: Iterable[str]) -> str:
        """`REMOVED`, `ERASED`, or nothing."""
        found = {self._database.setting(gone_key(each)) for each in marks}
        return next((each for each in (ERASED, REMOVED) if each in found), "")


def marks_of(recording: Recording, pseudonym: str) -> list[str]:
    return [pseudonym, recording.digest] if recording.parts else [pseudonym]


def gone_key(mark: str) -> str:
    """It does not give away a pseudonym, which shared files carry."""
    return f"gone.{hashlib.sha256(mark.encode()).hexdigest()[:16]}"


def _by_id(text: str) -> dict[int, Any]:
    return {int(key): value for key, value in json.loads(text).items()}
