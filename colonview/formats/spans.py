"""Format `spans`: a row for each labelled run, as delimited text, a workbook or JSON."""

import json
import re
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from colonview.domain.errors import ColonviewError
from colonview.domain.import_options import CLOCK, MINUTES
from colonview.domain.sources import Source
from colonview.domain.timecode import parse_time
from colonview.domain.timestamps import SECOND
from colonview.formats.format import EXACT_SPANS, Content, Files, Format
from colonview.formats.import_state import ImportState
from colonview.formats.parsed_rows import MOST_PARSED_ROWS, TIME, ParsedRow, place_rows
from colonview.formats.recording_column import by_recording
from colonview.formats.recording_info import (
    LABEL_HEADINGS,
    RECORDING_HEADINGS,
    Labelled,
    alike_tables,
)
from colonview.formats.tables.csv_writing import csv_chunks
from colonview.formats.tables.delimited import TYPED_SHORT, Table, frame_number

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
    "source": (),
    "picture": (),
}


def suffices(columns: Collection[str]) -> bool:
    """A table with a time for each `frame` is in format `frames`."""
    starts = (
        {"first_frame", "start_s"} if "frame" in columns else {"first_frame", "start_s", "time"}
    )
    return "label" in columns and not starts.isdisjoint(columns)


def table_of(labelled: Labelled) -> pd.DataFrame:
    info, spans = labelled.info, labelled.spans
    if info.recording.stills:
        spans = [replace(s, start=n, stop=n + 1) for s in spans for n in range(*s.frames)]
    starts = np.array([span.start for span in spans], np.int64)
    stops = np.array([span.stop for span in spans], np.int64)
    return pd.DataFrame(
        {
            "recording": [info.recording.name] * len(spans),
            "track": [span.track for span in spans],
            "label": [span.label for span in spans],
            "first_frame": starts,
            "last_frame": stops - 1,
            "start_s": info.seconds(starts),
            "end_s": info.seconds(stops),
            "author": [span.author for span in spans],
            "source": [str(span.source) for span in spans],
            **info.pictures(starts),
        }
    )


def read(tables: Sequence[Table], state: ImportState) -> None:
    parsed_rows = []
    shapes: dict[str, tuple[int, int]] = {}
    for table in tables:
        if len(table.cells) > MOST_PARSED_ROWS:
            raise ColonviewError(
                f"{table.header.source} is over the limit of {MOST_PARSED_ROWS:,} spans."
            )
        table, names = by_recording(table, state)
        columns = pd.DataFrame({name: table.text(name) for name in HEADINGS} | {"recording": names})
        if "start_s" not in table.header.columns:
            columns["start_s"] = columns["time"]
        _check_ends(table, columns)
        _check_colons(table, columns)
        _settle_clock(table, columns, state)
        for row, cells in zip(columns.index, columns.to_dict("records"), strict=True):
            with table.blaming(row):
                parsed_rows.append(parsed := _parsed_row(table, row, cells))
                if (
                    parsed.rate is None
                    and parsed.stop
                    and cells["end_s"]
                    and state.options.add_missing
                ):
                    ending = parsed.stop, parse_time(cells["end_s"])
                    shapes[parsed.recording] = max(shapes.get(parsed.recording, ending), ending)
    rates = {name: (0, round(stop * TIME / end, 2)) for name, (stop, end) in shapes.items() if end}
    place_rows(state, parsed_rows, rates)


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


def _settle_clock(table: Table, columns: pd.DataFrame, state: ImportState) -> None:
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
                state.stumble(CLOCK, table.place(row), problem)
            as_hours = state.options.clock not in ("", MINUTES)
            columns.at[row, name] = match[0] if as_hours else f"{hours}:{minutes}"


def _parsed_row(table: Table, row: object, cells: dict[Any, str]) -> ParsedRow:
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
    return ParsedRow(
        *said,
        *extent,
        rate,
        cells["track"],
        cells["author"],
        () if rate else _beside(start, cells["end_s"]),
        cells["picture"],
        Source.parse(cells["source"]),
    )


def _beside(*texts: str) -> tuple[tuple[int, int], ...]:
    times = []
    with suppress(ColonviewError):
        for text in texts:
            decimals = len(text.replace(",", ".").partition(".")[2])
            times.append((parse_time(text), SECOND // 10**decimals))
    return tuple(times)


def _write(everything: Sequence[Labelled], suffix: str) -> Files:
    tables = alike_tables(everything, table_of)
    if suffix == ".xlsx":
        from colonview.formats.tables.workbook import workbook_bytes

        return {suffix: [workbook_bytes(pd.concat(tables), "spans")]}
    if suffix == ".json":
        table = pd.concat(tables)
        rows = table.astype(object).where(table.notna(), None).to_dict("records")
        return {suffix: [json.dumps(rows, indent=1, ensure_ascii=False).encode()]}
    return {suffix: csv_chunks(tables)}


FORMAT = Format(
    name="spans",
    title="Spans: a row for each segment or finding",
    suffixes=(".csv", ".xlsx", ".json"),
    holds=EXACT_SPANS | {Content.AUTHORS, Content.SOURCES},
    rank=30,
    recognise=lambda given: given.as_tables(HEADINGS, suffices, read),
    columns="label, with first_frame and last_frame or with start and end",
    write=_write,
    tables=lambda everything: alike_tables(everything, table_of),
)
