"""CAS-Colon's table: a row a withdrawal, a column a segment, and cells such as `0:17-0:23`."""

import re
from collections.abc import Collection, Sequence
from fractions import Fraction

from colonview.domain.errors import ColonviewError
from colonview.domain.timecode import parse_time
from colonview.domain.timetable import SECOND
from colonview.formats.claims import TIME, Claim, place_claims
from colonview.formats.intake import Intake
from colonview.formats.subject import RECORDING_HEADINGS
from colonview.formats.tables.delimited import Table, frame_number

NEEDS = "VideoID, with a column for each segment"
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


def read(tables: Sequence[Table], intake: Intake) -> None:
    """A range's last second is included."""
    claims, shapes = [], {}
    for table in tables:
        columns = {name: table.text(name).to_dict() for name in HEADINGS}
        for row, name in columns["recording"].items():
            with table.blaming(row):
                total = columns["total frames"][row]
                count = frame_number(total) if total else 0
                for heading, label in _SEGMENTS.items():
                    place = str(table.header.source), f"row {row} ({heading})"
                    for start, last in _ranges(columns[heading][row]):
                        claims.append(Claim(*place, name, label, start, last + SECOND, TIME))
                        # Video 75's labels outlast its count of frames.
                        count = count and max(count, int(last * RATE / SECOND))
                shapes[name] = count, RATE
    place_claims(intake, claims, shapes)


def _ranges(cell: str) -> list[tuple[int, int]]:
    ranges = []
    for part in re.split(r"[/;,]", cell):
        if part.strip(" -") and part.strip().lower() not in ("na", "none"):
            if len(ends := re.split(r"[-–]", part)) != 2:
                raise ColonviewError(f"'{part.strip()}' is not a range such as 0:17-0:23.")
            ranges.append((parse_time(ends[0]), parse_time(ends[1])))
    return ranges
