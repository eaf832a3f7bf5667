"""Format `spans`: a row for each labelled run, as delimited text, a workbook or JSON."""

import json
import re
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from colonview.domain.errors import ColonviewError
from colonview.domain.timecode import parse_time
from colonview.domain.timetable import SECOND
from colonview.formats.claims import MOST_CLAIMS, TIME, Claim, place_claims
from colonview.formats.intake import CLOCK, MINUTES, Intake
from colonview.formats.subject import LABEL_HEADINGS, RECORDING_HEADINGS, Labelled
from colonview.formats.tables.delimited import TYPED_SHORT, Source, Table, frame_number, shield

NEEDS = "label, with first_frame and last_frame or with start and end"
_TIME_UNITS = ("", "s", "sec", "secs", "seconds", "mm:ss", "m:ss", "min:sec", "hh:mm:ss", "h:mm:ss")
_ENDS = ("last_frame", "end_s", "duration")
_THREE_PARTS = re.compile(r"(\d{1,3}):(\d\d):(\d\d)")


def _time_headings(*words: str) -> list[str]:
    return [
        f"{word} {time} {unit}" for word in words for time in ("", "time") for unit in _TIME_UNITS
    ]


HEADINGS = {
    "recording": RECORDING_HEADINGS,
    "track": (),
    "label": LABEL_HEADINGS,
    "first_frame": ("first", "start frame", "frame start", "from frame"),
    "last_frame": (
        "last",
        "end frame",
        "frame end",
        "to frame",
        "stop frame",
        "frame stop",
        "final frame",
    ),
    "start_s": _time_headings("start", "begin", "from", "onset"),
    "end_s": _time_headings("end", "stop", "to", "until", "till", "finish", "offset"),
    "time": _time_headings("time", "timestamp"),
    "duration": _time_headings("duration", "length"),
    "frame": ("frame number", "frame no", "frame index", "frame id"),
    "author": ("annotator",),
}


def suffices(columns: Collection[str]) -> bool:
    """A table with a time for each `frame` is in format `frames`."""
    starts = (
        {"first_frame", "start_s"} if "frame" in columns else {"first_frame", "start_s", "time"}
    )
    return "label" in columns and not starts.isdisjoint(columns)


def table_of(labelled: Labelled) -> pd.DataFrame:
    subject, spans = labelled.subject, labelled.spans
    if subject.recording.stills:
        spans = [replace(s, start=n, stop=n + 1) for s in spans for n in range(*s.frames)]
    starts = np.array([span.start for span in spans], np.int64)
    stops = np.array([span.stop for span in spans], np.int64)
    return pd.DataFrame(
        {
            "recording": [subject.recording.name] * len(spans),
            "track": [span.track for span in spans],
            "label": [span.label for span in spans],
            "first_frame": starts,
            "last_frame": stops - 1,
            "start_s": subject.seconds(starts),
            "end_s": subject.seconds(stops),
            "author": [span.author for span in spans],
            **subject.pictures(starts),
        }
    )


def json_bytes(table: pd.DataFrame) -> bytes:
    rows = table.astype(object).where(table.notna(), None).to_dict("records")
    return json.dumps(rows, indent=1, ensure_ascii=False).encode()


def json_source(path: Path, rows: Any) -> Source:
    """A list of objects as a table, in which item N is row N + 1."""
    if not (isinstance(rows, list) and all(isinstance(row, dict) for row in rows)):
        raise ColonviewError(f"{path.name} is not a list of spans, or of Label Studio's tasks.")
    table = pd.DataFrame(rows, dtype=object).map(lambda v: shield(v) if isinstance(v, str) else v)
    return Source(path, table.to_csv(index=False, lineterminator="\n"))


def read(tables: Sequence[Table], intake: Intake) -> None:
    claims = []
    shapes: dict[str, tuple[int, int]] = {}
    for table in tables:
        if len(table.cells) > MOST_CLAIMS:
            raise ColonviewError(
                f"{table.header.source} is over the limit of {MOST_CLAIMS:,} spans."
            )
        columns = pd.DataFrame({name: table.text(name) for name in HEADINGS})
        if "recording" not in table.header.columns:
            columns["recording"] = table.standing_for_recording(chosen=intake.chosen is not None)
        if "start_s" not in table.header.columns:
            columns["start_s"] = columns["time"]
        _check_ends(table, columns)
        _check_colons(table, columns)
        _settle_clock(table, columns, intake)
        for row, cells in zip(columns.index, columns.to_dict("records"), strict=True):
            with table.blaming(row):
                claims.append(claim := _claim(table, row, cells))
                if (
                    claim.rate is None
                    and claim.stop
                    and cells["end_s"]
                    and intake.choices.add_missing
                ):
                    ending = claim.stop, parse_time(cells["end_s"])
                    shapes[claim.recording] = max(shapes.get(claim.recording, ending), ending)
    rates = {name: (0, round(stop * TIME / end, 2)) for name, (stop, end) in shapes.items() if end}
    place_claims(intake, claims, rates)


def _check_ends(table: Table, columns: pd.DataFrame) -> None:
    """Or an end under a heading that we do not know would be passed over in silence."""
    header = table.header
    if not header.columns.keys().isdisjoint(_ENDS):
        return
    starts = columns["first_frame"].where(columns["first_frame"] != "", columns["start_s"])
    for position, title in enumerate(header.titles):
        if position in header.columns.values():
            continue
        likely = bool(re.search(r"(?i)(?<![a-z])(end|stop|last|final|finish|dur)(?!o)", title))
        with suppress(ColonviewError):
            pairs = zip(starts, table.cells[position].astype(str).fillna(""), strict=True)
            later = all(parse_time(end) > parse_time(start) for start, end in pairs)
            likely |= later and table.cells[position].nunique() > 1
        if likely:
            raise ColonviewError(
                f"{header.source}: '{title}' may be where a span ends; call it end_s or "
                "last_frame if so, and otherwise remove it."
            )


def _check_colons(table: Table, columns: pd.DataFrame) -> None:
    for name, position in table.header.columns.items():
        if ":" in (title := table.header.titles[position]).rstrip(": "):
            dotted = columns[name].str.fullmatch(r"\d+[.,]\d+") & columns[name].str.contains(
                "[1-9]"
            )
            if dotted.any():
                problem = f"{columns[name][dotted].iloc[0]} under '{title}' has no colon, so it may"
                raise table.error(dotted.idxmax(), f"{problem} be seconds or minutes; add one.")


def _settle_clock(table: Table, columns: pd.DataFrame, intake: Intake) -> None:
    """Excel turns a typed 1:23 into 1:23:00, so times whose seconds are all 00 are in doubt."""
    names = ["start_s", "end_s", "duration"]
    cells = [(row, name, text) for name in names for row, text in columns[name].items() if text]
    cells = [cell for cell in cells if not columns.at[cell[0], "first_frame"]]
    clocks = [(*cell, match) for cell in cells if (match := _THREE_PARTS.match(cell[2]))]
    suspicious = all(text == match[0] and match[3] == "00" for *_, text, match in clocks)
    for row, name, text, match in clocks:
        if suspicious or text.endswith(TYPED_SHORT):
            hours, minutes = int(match[1]), match[2]
            if hours or int(minutes):
                problem = (
                    f"{match[0]} may be hours, or a {hours}:{minutes} in minutes and seconds that "
                    "a spreadsheet has changed."
                )
                intake.stumble(CLOCK, table.place(row), problem)
            as_hours = intake.choices.clock not in ("", MINUTES)
            columns.at[row, name] = match[0] if as_hours else f"{hours}:{minutes}"


def _claim(table: Table, row: object, cells: dict[Any, str]) -> Claim:
    """Only a table with no ends at all runs each row on to the next."""
    endless = table.header.columns.keys().isdisjoint(_ENDS)
    first, last, start = cells["first_frame"], cells["last_frame"], cells["start_s"]
    extent: tuple[int, int | None]
    if first and (last or endless):
        extent, rate = (frame_number(first), frame_number(last) + 1 if last else None), None
    elif start and cells["end_s"]:
        extent, rate = (parse_time(start), parse_time(cells["end_s"])), TIME
    elif start and (cells["duration"] or endless):
        begins = parse_time(start)
        extent, rate = (begins, None if endless else begins + parse_time(cells["duration"])), TIME
    else:
        raise ColonviewError("It needs a first and a last frame, or a start and an end time.")
    said = str(table.header.source), f"row {row}", cells["recording"], cells["label"]
    return Claim(
        *said,
        *extent,
        rate,
        cells["track"],
        cells["author"],
        () if rate else _beside(start, cells["end_s"]),
    )


def _beside(*texts: str) -> tuple[tuple[int, int], ...]:
    times = []
    with suppress(ColonviewError):
        for text in texts:
            decimals = len(text.replace(",", ".").partition(".")[2])
            times.append((parse_time(text), SECOND // 10**decimals))
    return tuple(times)
