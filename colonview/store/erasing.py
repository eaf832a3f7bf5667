"""Taking recordings out of a database file for good: a project's, or a backup in any format."""

import json
import sqlite3
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import closing, contextmanager
from pathlib import Path
from typing import NamedTuple

from colonview.domain.errors import ColonviewError, DamagedProjectError
from colonview.domain.examination import DETAIL
from colonview.domain.recording import Part, Recording
from colonview.domain.records import Json
from colonview.store.transfers import ERASED, gone_key, marks_of

_NAMING_A_FILE = ("Import ", "Label the stills of ", "Merge ")


class Stored(NamedTuple):
    recording: Recording
    pseudonym: str
    key: str


def recordings_in(file: Path, project: Path) -> list[Stored]:
    with _opened(file) as database:
        database.row_factory = sqlite3.Row
        return [
            Stored(_recording(row, project), row["pseudonym"], row.get("key", str(row["id"])))
            for row in map(dict, database.execute("SELECT * FROM recordings"))
        ]


def purge(
    file: Path,
    going: Collection[Stored],
    is_patient: Callable[[str], bool],
    without_names: Callable[[str], str],
    patients_now: Mapping[str, str],
    predictions: Collection[str],
) -> None:
    """`patients_now` are by pseudonym, for recordings that were once filed under this patient."""
    with _opened(file) as database:
        database.create_function("is_patient", 1, is_patient)
        database.create_function("without_names", 1, without_names)
        database.execute("PRAGMA foreign_keys = ON")
        database.execute("PRAGMA secure_delete = ON")
        with database:
            query = "DELETE FROM recordings WHERE pseudonym = ?"
            database.executemany(query, [(each.pseudonym,) for each in going])
            query = "UPDATE recordings SET patient = ? WHERE pseudonym = ? AND is_patient(patient)"
            database.executemany(query, [(new, key) for key, new in patients_now.items()])
            database.execute(
                "DELETE FROM edits WHERE id NOT IN (SELECT edit FROM changes)"
                " AND id NOT IN (SELECT edit FROM history WHERE edit IS NOT NULL)"
            )
            newer = database.execute("PRAGMA user_version").fetchone()[0] > 1
            for table in ("edits", "transfers")[: 1 + newer]:
                database.executemany(
                    f"UPDATE {table} SET summary = :start || without_names(substr(summary, :after))"
                    " WHERE instr(summary, :start) = 1",
                    [{"start": each, "after": len(each) + 1} for each in _NAMING_A_FILE],
                )
            if newer:
                database.execute("DELETE FROM signed_reports WHERE is_patient(patient)")
                database.execute(
                    "UPDATE transfers SET prediction = without_names(prediction), details = '{}'"
                )
                _purge_readings(database)
            if database.execute("SELECT 1 FROM sqlite_master WHERE name = 'files'").fetchone():
                database.execute("DELETE FROM files WHERE path LIKE 'predictions/%'")  # A pack's.
            marks = (mark for each in going for mark in marks_of(each.recording, each.pseudonym))
            gone = [(gone_key(each), json.dumps(ERASED)) for each in marks]
            database.executemany("INSERT OR REPLACE INTO settings VALUES (?, ?)", gone)
            _purge_settings(database, is_patient, predictions)
        database.execute("VACUUM")  # Earlier edits left their text in pages that are now free.


def _purge_readings(database: sqlite3.Connection) -> None:
    """A merge keeps the other side's word on whose a recording is."""
    key = f"{DETAIL}patient"
    database.execute(
        "DELETE FROM entries WHERE key = ? AND is_patient(json_extract(value, '$'))", (key,)
    )
    database.execute(
        "UPDATE changes SET entries = json_remove(entries, ?1) WHERE EXISTS"
        " (SELECT 1 FROM json_each(entries, ?1) WHERE type = 'text' AND is_patient(value))",
        (f'$."{key}"',),
    )


def _purge_settings(
    database: sqlite3.Connection, is_patient: Callable[[str], bool], predictions: Collection[str]
) -> None:
    for key, value in database.execute("SELECT key, value FROM settings").fetchall():
        if key.startswith("threshold.") and key.split(".", 2)[-1] in predictions:
            database.execute("DELETE FROM settings WHERE key = ?", (key,))
        elif key == "patient_sides":
            splits = json.loads(value).items()
            kept = {k: v for k, v in splits if not is_patient(k.removeprefix("patient "))}
            database.execute("UPDATE settings SET value = ? WHERE key = ?", (json.dumps(kept), key))


def _recording(row: Json, project: Path) -> Recording:
    return Recording(
        **{key: row[key] for key in ("id", "name", "kind", "patient", "centre", "duration")},
        **{key: row[key] for key in ("frame_count", "width", "height")},
        parts=tuple(Part.from_row(each, project) for each in json.loads(row["parts"])),
    )


@contextmanager
def _opened(file: Path) -> Iterator[sqlite3.Connection]:
    try:
        with closing(sqlite3.connect(file, timeout=60)) as database:
            yield database
    except (sqlite3.DatabaseError, ValueError) as error:
        code = getattr(error, "sqlite_errorcode", sqlite3.SQLITE_CORRUPT) & 0xFF
        spoilt = code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_ERROR)
        kind = DamagedProjectError if spoilt else ColonviewError
        raise kind(f"Erasing is not complete, since {file} cannot be changed: {error}.") from error
