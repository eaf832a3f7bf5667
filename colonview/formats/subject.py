"""What a format needs to know about the recording that a file speaks of."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction

import numpy as np
from numpy.typing import NDArray

from colonview.domain.errors import ColonviewError
from colonview.domain.prediction import Prediction
from colonview.domain.recording import Recording
from colonview.domain.scheme import SEGMENTS, TRACKS, Scheme
from colonview.domain.segments import Segments
from colonview.domain.spans import Span
from colonview.domain.timecode import milliseconds
from colonview.domain.timetable import MILLISECOND, Frames, Timetable

RECORDING_HEADINGS = (
    *("recording name", "recording id", "video", "video name", "video id", "video file"),
    *("file", "file name", "study"),
)
LABEL_HEADINGS = ("class", "segment", "label name", "colon segment", "section name")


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
        return np.asarray(-(-self.timetable.edges[edges] // MILLISECOND) / 1000)

    def milliseconds(self, edge: int) -> int:
        if not self.timetable.known:
            raise ColonviewError(
                f"{self.recording.name} has no known frame rate, and this format holds only times."
            )
        return milliseconds(self.timetable.time_of(edge))

    def pictures(self, frames: Frames) -> dict[str, list[str]]:
        """For stills, a column of their files."""
        stills = self.recording.stills
        return {"picture": [stills[n].name for n in frames.tolist()]} if stills else {}

    @property
    def rate(self) -> Fraction:
        return self.timetable.rate

    def counts_at(self, rate: Fraction) -> bool:
        """Whether frames counted at that rate are its own. 29.97 is 30000/1001; neither is 30."""
        return not self.timetable.known or abs(rate / self.rate - 1) < 1e-4

    @property
    def file_name(self) -> str:
        """The one by which another tool would know it."""
        parts = self.recording.parts
        return parts[0].path.name if len(parts) == 1 else self.recording.name


@dataclass(frozen=True, eq=False)
class Labelled:
    """What there is to export of one recording: its labels, or a prediction and its spans."""

    subject: Subject
    spans: Sequence[Span]
    frames: Frames
    """Those that a format with a row a frame lists."""
    prediction: Prediction | None = None

    @property
    def segments(self) -> Segments:
        spans = tuple(span for span in self.spans if span.track == SEGMENTS)
        return Segments(self.subject.recording.frame_count, spans)

    @property
    def label_names(self) -> list[str]:
        """The scheme's, then any that it no longer lists."""
        listed = (label.name for label in self.subject.scheme.labels)
        return list(dict.fromkeys([*listed, *(span.label for span in self.spans)]))

    def by_track(self) -> dict[str, list[Span]]:
        """The segments, and any other track that has spans."""
        tracks = {track: [span for span in self.spans if span.track == track] for track in TRACKS}
        return {track: spans for track, spans in tracks.items() if spans or track == SEGMENTS}


def file_stem(name: str) -> str:
    """A recording's name as part of a file's, which can then lead to no other folder."""
    stem = re.sub(r"[^\w\-. ()]|^[.\-]", "_", name)
    # Windows keeps these for devices. No one library call knows them in every supported Python.
    device = re.match(r"(?i)(CON|PRN|AUX|NUL|(COM|LPT)[\d¹²³]) *(\.|$)", stem)
    return "_" * bool(device) + stem
