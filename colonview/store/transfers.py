"""The imports and merges that can be taken back, and the recordings that must stay away."""

import hashlib
import json
from collections.abc import Mapping
from typing import NamedTuple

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


class TransferStore:
    def __init__(self, database: Database) -> None:
        self._database = database

    def last_ids(self) -> tuple[int, int]:
        """Of edits, and of recordings."""
        last = dict(self._database.rows("SELECT name, seq FROM sqlite_sequence"))
        return last.get("edits", 0), last.get("recordings", 0)

    def add(self, summary: str, edits: range, added: Mapping[int, str], prediction: str) -> None:
        query = "INSERT INTO transfers VALUES (NULL, ?, ?, ?, ?, ?, ?)"
        self._database.rows(
            query, now(), summary, edits.start, edits.stop - 1, json.dumps(added), prediction
        )

    def all(self) -> list[PastTransfer]:
        """The latest first."""
        return [
            PastTransfer(
                number,
                time,
                summary,
                range(first, last + 1),
                {int(k): v for k, v in json.loads(added).items()},
                name,
            )
            for number, time, summary, first, last, added, name in self._database.rows(
                "SELECT * FROM transfers ORDER BY id DESC"
            )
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

    def note_gone(self, pseudonym: str, how: str) -> None:
        self._database.set_setting(gone_key(pseudonym), how)

    def how_gone(self, pseudonym: str) -> str:
        """`REMOVED`, `ERASED`, or nothing."""
        return str(self._database.setting(gone_key(pseudonym), ""))


def gone_key(pseudonym: str) -> str:
    """It does not give away the pseudonym, which shared files carry."""
    return f"gone.{hashlib.sha256(pseudonym.encode()).hexdigest()[:16]}"
