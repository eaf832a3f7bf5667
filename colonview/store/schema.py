"""The project database's format, as the steps that build it."""

import json
import sqlite3
from collections.abc import Callable

APPLICATION_ID = int.from_bytes(b"CLNV")


def _read_by_finding(database: sqlite3.Connection) -> None:
    """Version 1 had one `read` for all findings. Narrow it where the history names the finding.

    REAL-Colon was read for polyps. A rejection was for the project's detector, if it has had only
    one finding. A recording that is reviewed or signed stays as it is.
    """
    posts = database.execute("SELECT key FROM settings WHERE key LIKE 'current_model.%._%'")
    detected = [key.split(".", 2)[1:] for (key,) in posts]
    open_sets = database.execute(
        "SELECT label_sets.id, kind FROM label_sets JOIN recordings ON recordings.id = recording"
        " WHERE (SELECT action FROM history WHERE label_set = label_sets.id"
        " ORDER BY number DESC LIMIT 1) NOT IN ('reviewed', 'signed')"
    )
    for label_set, kind in open_sets.fetchall():
        findings = [finding for of_kind, finding in detected if of_kind == kind]
        changes = database.execute(
            "SELECT changes.rowid, summary, removed, added FROM changes"
            " JOIN edits ON edits.id = edit WHERE label_set = ?",
            (label_set,),
        ).fetchall()
        narrowed = {}
        for _, summary, _, added in changes:
            for _, _, _, track, author, identity, _ in json.loads(added):
                if track == "read" and author == "REAL-Colon":
                    narrowed[identity] = "read-polyp"
                elif track == "read" and summary.startswith("Reject ") and len(findings) == 1:
                    narrowed[identity] = f"read-{findings[0]}"
        database.executemany(
            "UPDATE spans SET label = ? WHERE id = ?", [(v, k) for k, v in narrowed.items()]
        )
        for row, _, *texts in changes if narrowed else ():
            relabelled = (
                json.dumps([[*s[:2], narrowed.get(s[5], s[2]), *s[3:]] for s in json.loads(text)])
                for text in texts
            )
            query = "UPDATE changes SET removed = ?, added = ? WHERE rowid = ?"
            database.execute(query, (*relabelled, row))


# Step N takes a database from version N to N + 1. A released step never changes.
MIGRATIONS: list[list[str | Callable[[sqlite3.Connection], None]]] = [
    [
        "CREATE TABLE settings (key TEXT PRIMARY KEY, value TEXT NOT NULL)",
        """CREATE TABLE recordings (
            id INTEGER PRIMARY KEY AUTOINCREMENT,
            name TEXT NOT NULL UNIQUE,
            kind TEXT NOT NULL,
            patient TEXT NOT NULL,
            centre TEXT NOT NULL,
            parts TEXT NOT NULL,
            frame_count INTEGER NOT NULL,
            width INTEGER NOT NULL,
            height INTEGER NOT NULL,
            duration INTEGER,
            synthetic INTEGER NOT NULL,
            field TEXT,
            pseudonym TEXT NOT NULL DEFAULT ('case-' || lower(hex(randomblob(5)))),
            facts TEXT NOT NULL DEFAULT '{}'
        )""",
        """CREATE TABLE frame_tables (
            recording INTEGER PRIMARY KEY REFERENCES recordings ON DELETE CASCADE,
            times BLOB NOT NULL,
            numbers BLOB
        )""",
        """CREATE TABLE label_sets (
            id INTEGER PRIMARY KEY,
            recording INTEGER NOT NULL REFERENCES recordings ON DELETE CASCADE,
            reader TEXT NOT NULL DEFAULT '',
            UNIQUE (recording, reader)
        )""",
        """CREATE TABLE spans (
            id INTEGER PRIMARY KEY,
            label_set INTEGER NOT NULL REFERENCES label_sets ON DELETE CASCADE,
            track TEXT NOT NULL,
            label TEXT NOT NULL,
            start INTEGER NOT NULL,
            stop INTEGER NOT NULL CHECK (0 <= start AND start < stop),
            author TEXT NOT NULL,
            lesion TEXT NOT NULL
        )""",
        "CREATE INDEX spans_in_order ON spans (label_set, track, start, stop)",
        """CREATE TABLE entries (
            label_set INTEGER NOT NULL REFERENCES label_sets ON DELETE CASCADE,
            key TEXT NOT NULL,
            value TEXT NOT NULL,
            PRIMARY KEY (label_set, key)
        ) WITHOUT ROWID""",
        """CREATE TABLE boxes (
            recording INTEGER NOT NULL REFERENCES recordings ON DELETE CASCADE,
            frame INTEGER NOT NULL,
            lesion TEXT NOT NULL,
            x0 INTEGER NOT NULL,
            y0 INTEGER NOT NULL,
            x1 INTEGER NOT NULL,
            y1 INTEGER NOT NULL,
            PRIMARY KEY (recording, frame, lesion, x0, y0, x1, y1)
        ) WITHOUT ROWID""",
        """CREATE TABLE viewed (
            recording INTEGER NOT NULL REFERENCES recordings ON DELETE CASCADE,
            reader TEXT NOT NULL,
            frame_count INTEGER NOT NULL,
            frames BLOB NOT NULL,
            PRIMARY KEY (recording, reader)
        )""",
        """CREATE TABLE edits (
            id INTEGER PRIMARY KEY AUTOINCREMENT,
            summary TEXT NOT NULL,
            state TEXT NOT NULL CHECK (state IN ('done', 'undone', 'abandoned'))
        )""",
        "CREATE INDEX edits_by_state ON edits (state)",
        """CREATE TABLE changes (
            label_set INTEGER NOT NULL REFERENCES label_sets ON DELETE CASCADE,
            edit INTEGER NOT NULL REFERENCES edits,
            removed TEXT NOT NULL,
            added TEXT NOT NULL,
            entries TEXT NOT NULL,
            PRIMARY KEY (label_set, edit)
        )""",
        "CREATE INDEX changes_by_edit ON changes (edit)",
        """CREATE TABLE history (
            label_set INTEGER NOT NULL REFERENCES label_sets ON DELETE CASCADE,
            number INTEGER NOT NULL,
            time TEXT NOT NULL,
            author TEXT NOT NULL,
            action TEXT NOT NULL,
            edit INTEGER REFERENCES edits,
            PRIMARY KEY (label_set, number)
        ) WITHOUT ROWID""",
    ],
    [
        _read_by_finding,
        # Each now lists the models that were chosen, the latest first.
        "UPDATE settings SET value = '[' || value || ']' WHERE key LIKE 'current_model.%'",
        "UPDATE settings SET key = key || 'segments' WHERE key LIKE 'current_model.%.'",
    ],
]
