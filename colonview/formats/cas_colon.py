"""CAS-Colon's table: a row a withdrawal, a column a segment, and cells such as `0:17-0:23`."""

import re
from collections.abc import Collection, Sequence
from fractions import Fraction

from colonview.domain.errors import ColonviewError
from colonview.domain.timecode import parse_time
from colonview.domain.timestamps import SECOND
from colonview.formats.format import Content, Format
from colonview.formats.import_state import ImportState
from colonview.formats.parsed_rows import TIME, ParsedRow, place_rows
from colonview.formats.recording_column import by_recording
from colonview.formats.recording_info import RECORDING_HEADINGS
from colonview.formats.tables.delimited import Table, frame_number

RATE = Fraction(60)
# By ColonTCN's rule, a segment starts at the first sight of its flexure.
_SEGMENTS = {
    **{"terminal ileum": "ileum", "cecum": "caecum", "ascending colon": "ascending"},
    **{"hepatic flexure": "transverse", "transverse colon": "transverse"},
    **{"splenic flexure": "descending", "descending colon": "descending"},
    **{"sigmoid colon": "sigmoid", "rectum": "rectum", "anal canal": "rectum"},
}
HEADINGS = dict.fromkeys(_SEGMENTS, ()) | {
    **{"recording": RECORDING_HEADINGS, "cecum": ("caecum", "ceacum"), "total frames": ()},
    "frame": (),
}


def suffices(columns: Collection[str]) -> bool:
    return "recording" in columns and "frame" not in columns and len(_SEGMENTS.keys() & columns) > 3


def read(tables: Sequence[Table], state: ImportState) -> None:
    """A range's last second is included."""
    parsed_rows, shapes = [], {}
    for table in tables:
        table, names = by_recording(table, state)
        columns = {name: table.text(name).to_dict() for name in HEADINGS}
        for row, name in names.items():
            with table.blaming(row):
                total = columns["total frames"][row]
                count = frame_number(total) if total else 0
                for heading, label in _SEGMENTS.items():
                    place = str(table.header.source), f"row {row} ({heading})"
                    for start, last in _ranges(columns[heading][row]):
                        parsed_rows.append(
                            ParsedRow(*place, name, label, start, last + SECOND, TIME)
                        )
                        # Video 75's labels outlast its count of frames.
                        count = count and max(count, int(last * RATE / SECOND))
                shapes[name] = count, RATE
    place_rows(state, parsed_rows, shapes)


def _ranges(cell: str) -> list[tuple[int, int]]:
    ranges = []
    for part in re.split(r"[/;,]", cell):
        if part.strip(" -") and part.strip().lower() not in ("na", "none"):
            if len(ends := re.split(r"[-–]", part)) != 2:
                raise ColonviewError(f"'{part.strip()}' is not a range such as 0:17-0:23.")
            ranges.append((parse_time(ends[0]), parse_time(ends[1])))
    return ranges


FORMAT = Format(
    name="cas-colon",
    title="CAS-Colon's table",
    suffixes=(".csv", ".xlsx"),
    holds=frozenset({Content.TIMES}),
    rank=25,
    recognise=lambda given: given.as_tables(HEADINGS, suffices, read),
    columns="VideoID, with a column for each segment",
)
