"""What a format needs to know about the recording that a file speaks of."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from colonview.domain.recording import Recording
from colonview.domain.scheme import Scheme
from colonview.domain.timecode import milliseconds
from colonview.domain.timetable import Frames, Timetable
from colonview.formats.table import Table

RECORDING_HEADINGS = (
    *("recording name", "recording id", "video", "video name", "video id", "video file"),
    *("file", "file name", "study"),
)
LABEL_HEADINGS = ("class", "segment", "label name")


@dataclass(frozen=True, eq=False)
class Subject:
    recording: Recording
    timetable: Timetable
    scheme: Scheme
    numbers: Frames
    """Those in the pictures' file names."""

    def seconds(self, edges: Frames) -> NDArray[np.float64]:
        """The times to write for some frames; NaN where they are not known."""
        if not self.timetable.known:
            return np.full(len(edges), np.nan)
        return np.array(
            [milliseconds(time) / 1000 for time in self.timetable.edges[edges].tolist()]
        )


Lookup = Callable[[str], Subject | None]
"""From a name as typed to its recording, or to None where its rows are to be passed over."""


def by_recording(table: Table, lookup: Lookup) -> Iterator[tuple[Subject, Table]]:
    names = table.text("recording")
    spellings: dict[Subject, list[str]] = {}
    for row, name in names.drop_duplicates().items():
        with table.blaming(row):
            if subject := lookup(name):
                spellings.setdefault(subject, []).append(name)
    for subject, typed in spellings.items():
        yield subject, Table(table.header, table.cells[names.isin(typed)])
